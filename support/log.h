// Messages on standard error, printed only when a setting asks for them.
#pragma once

#include <string_view>

namespace heddle {

// Prints "heddle: <message>" as one line. For output that the user has asked for.
void print_message(std::string_view message) noexcept;

// Prints the message under HEDDLE_LOG=warn.
void warn(std::string_view message);

}  // namespace heddle
