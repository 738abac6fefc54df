// How much source the front end takes, and what it may spend on it. docs/limits.md has the main ones.
#pragma once

#include <chrono>
#include <cstddef>

namespace heddle::compiler {

inline constexpr std::size_t most_source_bytes = std::size_t{32} << 20;  // Also of a header, and of the options.
inline constexpr std::size_t most_tokens = 8'000'000;                    // After preprocessing.
// A step reads a token or expands a macro. The second limit is on steps that give the parser nothing.
inline constexpr std::size_t most_preprocessing_steps = 64'000'000;
inline constexpr std::size_t most_steps_to_a_token = 4'000'000;
// Of a token made by # or ##. Clang's time for # grows with the square of the length.
inline constexpr std::size_t most_bytes_in_a_made_token = 65'536;
// These two keep Clang's recursion within a full-sized stack.
inline constexpr std::size_t most_tokens_in_an_expression = 250'000;
inline constexpr std::size_t most_parser_stack_bytes = std::size_t{16} << 20;
// Clang visits each of these again and again, however few tokens stand for them.
inline constexpr std::size_t most_elements_in_an_initialiser = std::size_t{1} << 22;
inline constexpr std::size_t most_members_in_a_struct = 1'000'000;  // With those of the structs within it.
inline constexpr std::size_t most_bytes_of_warnings = std::size_t{1} << 20;

// Before optimisation. Code generation takes about a second for every 40,000.
inline constexpr std::size_t base_instructions = 400'000;
inline constexpr std::size_t instructions_per_source_byte = 8;
// Code generation copies the data of constants and initialised variables several times.
inline constexpr std::size_t base_initialised_bytes = std::size_t{16} << 20;
inline constexpr std::size_t initialised_bytes_per_source_byte = 4;  // "1," may stand for a long.
inline constexpr std::size_t most_program_variable_bytes = std::size_t{512} << 20;
inline constexpr std::size_t most_argument_bytes = std::size_t{16} << 20;  // Of a kernel's structs.
inline constexpr std::size_t most_vector_components = 256;

// The budget, for what passes all of those. A long source gets more, since its job is larger.
inline constexpr std::size_t base_memory_bytes = std::size_t{512} << 20;
inline constexpr std::size_t memory_bytes_per_source_byte = 128;
inline constexpr std::chrono::seconds base_time{5};
inline constexpr std::chrono::microseconds time_per_source_byte{10};

}  // namespace heddle::compiler
