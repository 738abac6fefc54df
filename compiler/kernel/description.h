// What is known of a program without its IR, and how the cache keeps that.
#pragma once

#include "compiler/builtins/printf.h"
#include "compiler/cache/packer.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

struct Description {
  std::vector<KernelInfo> kernels;
  PrintfStrings printf_strings;
  std::size_t variable_bytes = 0;
};

// The bindings stop compiling if a struct gains a member that is not listed.
inline void transfer(Packer& packer, ArgumentInfo& argument) {
  auto& [name, type, base_type, kind, access, is_const, is_restrict, is_volatile, offset, size, reads, writes] =
      argument;
  packer(name, type, base_type, kind, access, is_const, is_restrict, is_volatile, offset, size, reads, writes);
}

inline void transfer(Packer& packer, KernelInfo& kernel) {
  auto& [name, attributes, arguments, required_size, block_bytes, local_bytes, private_bytes, lane_dimension, uniform,
         sees_groups, shares, counts_groups, prints, uses_variables, stores, follows, signals, bounds_offset] = kernel;
  packer(name, attributes, arguments, required_size, block_bytes, local_bytes, private_bytes, lane_dimension, uniform,
         sees_groups, shares, counts_groups, prints, uses_variables, stores, follows, signals, bounds_offset);
}

inline void transfer(Packer& packer, Description& description) {
  auto& [kernels, printf_strings, variable_bytes] = description;
  auto& [strings, calls] = printf_strings;
  packer(kernels, strings, calls, variable_bytes);
}

}  // namespace heddle::compiler
