// How much source the front end takes. docs/limits.md lists these.
#pragma once

#include <cstddef>

namespace heddle::compiler {

inline constexpr std::size_t most_source_bytes = std::size_t{32} << 20;  // Also of a header, and of the options.
inline constexpr std::size_t most_tokens = 8'000'000;                    // After preprocessing.
// A step reads a token or expands a macro. The second limit is on steps that give the parser nothing.
inline constexpr std::size_t most_preprocessing_steps = 64'000'000;
inline constexpr std::size_t most_steps_to_a_token = 4'000'000;
// These two keep Clang's recursion within its stack.
inline constexpr std::size_t most_tokens_in_an_expression = 250'000;
inline constexpr std::size_t most_parser_stack_bytes = std::size_t{16} << 20;

}  // namespace heddle::compiler
