#include "compiler/frontend/hidden_header.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace heddle::compiler {
namespace {

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc23-extensions"
constexpr char base_header[] = {
#embed HEDDLE_OPENCL_BASE_HEADER
};
#pragma clang diagnostic pop

// A program that defines one of these means the header to see it, as with -Ddouble=float.
bool configures_header(llvm::StringRef name) {
  return name.starts_with("__") || name.starts_with("cl_") || name.starts_with("CL_VERSION_") ||
         llvm::is_contained({"char", "short", "int", "long", "half", "float", "double"}, name);
}

bool is_identifier(llvm::StringRef name) {
  return !name.empty() && llvm::all_of(name, [](char letter) { return llvm::isAlnum(letter) || letter == '_'; });
}

// The header's macros that the specification does not have. The others overrule -D, as on other platforms.
bool is_private_macro(std::string_view name) { return llvm::is_contained({"MAX_WORK_DIM", "kernel_exec"}, name); }

}  // namespace

std::string hidden_header(std::span<const std::string> defined_names) {
  std::string before = "#pragma once\n";
  std::string after = "\n";
  for (const std::string& name : std::set(defined_names.begin(), defined_names.end())) {
    if (!is_identifier(name) || configures_header(name)) continue;
    before += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
    after +=
        fmt::format("#if {1:d} || !defined({0})\n#pragma pop_macro(\"{0}\")\n#endif\n", name, is_private_macro(name));
  }
  // OpenCL C 2.0 has no macro for the feature, but the header needs one to declare memory_scope_sub_group.
  before +=
      "#pragma push_macro(\"__opencl_c_subgroups\")\n"
      "#if __OPENCL_C_VERSION__ == CL_VERSION_2_0\n#define __opencl_c_subgroups 1\n#endif\n";
  after += "#pragma pop_macro(\"__opencl_c_subgroups\")\n";
  after += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";  // Vendors do not wait for the program to say so.
  return before.append(base_header, sizeof base_header) + after;
}

}  // namespace heddle::compiler
