// Maths functions that CPU kernels call in the host's libraries, in scalar and in vector form. They are pure, and
// take and return only floats, doubles and ints, by value. Every form of a function gives the same bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::compiler {

// The function that does `scalar`'s work on whole SIMD registers of `register_bits` (128, 256 or 512), by the C
// calling convention. The caller knows that the host has such registers.
std::optional<std::string> vector_variant(std::string_view scalar, unsigned register_bits);

// The address of a scalar function or of a vector variant.
std::optional<std::uintptr_t> host_function_address(std::string_view name);

}  // namespace heddle::compiler
