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

// Clang does not know cl_khr_work_group_uniform_arithmetic.
std::string uniform_arithmetic_declarations() {
  std::string text = "#if __OPENCL_C_VERSION__ >= CL_VERSION_2_0\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
  const auto declare = [&](std::string_view type, std::initializer_list<std::string_view> operations) {
    for (const std::string_view operation : operations)
      text += fmt::format(
          "__attribute__((__overloadable__)) {0} work_group_reduce_{1}({0}), "
          "work_group_scan_inclusive_{1}({0}), work_group_scan_exclusive_{1}({0});\n",
          type, operation);
  };
  declare("int", {"logical_and", "logical_or", "logical_xor"});
  for (const char* type : {"int", "uint", "long", "ulong"}) declare(type, {"mul", "and", "or", "xor"});
  for (const char* type : {"half", "float", "double"}) declare(type, {"mul"});
  return text + "#pragma OPENCL EXTENSION cl_khr_fp16 : disable\n#endif\n";
}

}  // namespace

std::string hidden_header(std::span<const std::string> defined_names) {
  std::string before = "#pragma once\n";
  std::string after = "\n" + uniform_arithmetic_declarations();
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
