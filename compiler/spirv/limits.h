// How much SPIR-V the reader takes, beside the limits that it shares with OpenCL C.
#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle::compiler::spirv {

inline constexpr std::size_t most_module_bytes = std::size_t{128} << 20;
inline constexpr std::uint32_t most_ids = 4'194'304;  // The specification's own limit.
inline constexpr std::size_t most_parameters = 4096;
// With base_instructions, what the module may stand for once its aggregates and its vectors are taken apart.
inline constexpr std::size_t instructions_per_word = 8;
// LLVM recurses over types and over expressions of addresses.
inline constexpr std::size_t most_type_depth = 255;
inline constexpr std::uint64_t most_terms_in_a_constant = 1024;
inline constexpr std::uint64_t most_type_bytes = std::uint64_t{1} << 46;
// Of an array or a struct that is used as a value, and not through a pointer. LLVM makes code for each.
inline constexpr std::uint64_t most_scalars_in_a_value = 4096;
inline constexpr std::uint64_t most_variable_alignment = std::uint64_t{1} << 16;

}  // namespace heddle::compiler::spirv
