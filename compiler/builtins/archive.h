// The built-in library that is embedded in the compiler.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/builtins/target.h"

namespace heddle::compiler {

// The bitcode of the piece that defines a function or variable.
std::optional<std::string_view> piece_defining(std::string_view symbol, Target target);

}  // namespace heddle::compiler
