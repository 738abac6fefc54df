// Source to a unit of portable IR, from the cache if it has been compiled before.
#pragma once

#include <optional>

#include "compiler/compiler.h"

namespace heddle::compiler {

// Gives nothing if the source has errors. Sets `log` to Clang's diagnostics. Throws InvalidOption,
// or Error past a limit.
std::optional<Unit> compile_source(std::string_view source, std::string_view options, std::span<const Header> headers,
                                   const Configuration& configuration, std::string& log);

}  // namespace heddle::compiler
