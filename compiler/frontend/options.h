// Build options: those of the OpenCL specification, and the harmless ones of other vendors' compilers.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/gpu_options.h"

namespace heddle::compiler {

struct InvalidOption : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Asks for code that gdb and perf can name.
inline constexpr char debug_option[] = "-g";

struct BuildOptions {
  std::vector<std::string> clang_arguments;
  std::vector<std::string> defined_names;  // By -D.
  bool names_version = false;              // Of the language.
  bool is_for_debugger = false;
  GpuOptions gpu;
};

// The options of clBuildProgram or clCompileProgram. Throws InvalidOption.
BuildOptions parse_build_options(std::string_view options);

// Whether the options of clLinkProgram ask for a library. Throws InvalidOption.
bool asks_for_library(std::string_view options);

}  // namespace heddle::compiler
