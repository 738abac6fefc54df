// The header that comes before every source, with OpenCL C's types and macros.
#pragma once

#include <span>
#include <string>

namespace heddle::compiler {

// Its text, in which the macros that the options define have no effect.
std::string hidden_header(std::span<const std::string> defined_names);

}  // namespace heddle::compiler
