// What is known of a program without its IR, and how the cache keeps that.
#pragma once

#include <algorithm>

#include "compiler/builtins/printf.h"
#include "compiler/cache/packer.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

// Where the mutable program-scope variables lie in the block that holds them all.
struct VariableLayout {
  struct Variable {
    std::string symbol;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    bool is_zero_at_first = false;
    std::string host_name;  // Empty if it has none, as is the next.
    std::string exported_name;
  };

  const Variable* find(std::string_view name) const {
    auto found = std::ranges::find(variables, name, &Variable::host_name);
    if (found == variables.end()) found = std::ranges::find(variables, name, &Variable::exported_name);
    return name.empty() || found == variables.end() ? nullptr : &*found;
  }

  std::vector<Variable> variables;
  std::size_t bytes = 0;
  std::size_t alignment = max_alignment;
  bool can_move = true;  // See Executable::variables_can_move.
};

inline std::string first_value_symbol(const std::string& variable) { return "first." + variable; }

struct Description {
  std::vector<KernelInfo> kernels;
  PrintfStrings printf_strings;
  VariableLayout variables;
};

// The bindings stop compiling if a struct gains a member that is not listed.
inline void transfer(Packer& packer, ArgumentInfo& argument) {
  auto& [name, type, base_type, kind, access, is_const, is_restrict, is_volatile, offset, size, reads, writes,
         is_member] = argument;
  packer(name, type, base_type, kind, access, is_const, is_restrict, is_volatile, offset, size, reads, writes,
         is_member);
}

inline void transfer(Packer& packer, KernelInfo& kernel) {
  auto& [name, attributes, arguments, required_size, sub_group_size, default_size, block_bytes, local_bytes,
         private_bytes, lane_dimension, uniform, sees_groups, shares, counts_groups, prints, uses_variables,
         has_assembly, stores, follows, sees_addresses, signals, bounds_offset] = kernel;
  packer(name, attributes, arguments, required_size, sub_group_size, default_size, block_bytes, local_bytes,
         private_bytes, lane_dimension, uniform, sees_groups, shares, counts_groups, prints, uses_variables,
         has_assembly, stores, follows, sees_addresses, signals, bounds_offset);
}

inline void transfer(Packer& packer, VariableLayout::Variable& variable) {
  auto& [symbol, offset, bytes, is_zero_at_first, host_name, exported_name] = variable;
  packer(symbol, offset, bytes, is_zero_at_first, host_name, exported_name);
}

inline void transfer(Packer& packer, Description& description) {
  auto& [kernels, printf_strings, layout] = description;
  auto& [strings, calls] = printf_strings;
  auto& [variables, bytes, alignment, can_move] = layout;
  packer(kernels, strings, calls, variables, bytes, alignment, can_move);
}

}  // namespace heddle::compiler
