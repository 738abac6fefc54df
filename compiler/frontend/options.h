// The build options of the OpenCL specification.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::compiler {

struct InvalidOption : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Asks for code that gdb and perf can name.
inline constexpr char debug_option[] = "-g";

// Whether the options have it. Throws InvalidOption.
bool asks_for_debugging(std::string_view options);

// Clang's arguments for the options of clBuildProgram or clCompileProgram. Throws InvalidOption.
std::vector<std::string> clang_arguments(std::string_view options);

// Whether the options of clLinkProgram ask for a library. Throws InvalidOption.
bool asks_for_library(std::string_view options);

}  // namespace heddle::compiler
