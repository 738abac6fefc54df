// A module's words as a list of instructions, and how a fault in one of those is reported.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/compiler.h"
#include "compiler/spirv_features.h"

namespace heddle::compiler::spirv {

using Word = std::uint32_t;
using spv::Op;

enum class Id : Word { none = 0 };  // Always below most_ids.

// What is wrong with the instruction at hand. `within` adds which that is.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Refusal(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (!holds) refuse(format, std::forward<Arguments>(arguments)...);
}

struct SourceLine {
  Id file = Id::none;  // An OpString.
  Word number = 0;     // 0 if it is not known.
};

struct Instruction {
  Op opcode = Op::OpNop;
  Word place = 0;  // Of its first word in the module.
  Id type = Id::none;
  Id result = Id::none;
  std::span<const Word> operands;  // After those two.
  SourceLine line;                 // As OpLine gives it.

  // These refuse an operand that is missing.
  Word word(std::size_t index) const;
  Id id(std::size_t index) const;
  template <class Enumeration>
  Enumeration as(std::size_t index) const {
    return static_cast<Enumeration>(word(index));
  }
  std::string_view text(std::size_t index) const;

  std::string description() const;
};

inline std::size_t words_in(std::string_view text) { return text.size() / sizeof(Word) + 1; }

template <class Mask>
bool has_bit(Word bits, Mask bit) {
  return (bits & static_cast<Word>(bit)) != 0;
}

// Gives what `work` gives, and turns its Refusal into an Error that names the instruction.
template <class Work>
decltype(auto) within(const Instruction& instruction, Work work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    throw Error(fmt::format("{}: {}", instruction.description(), refusal.what()));
  }
}

// Checks the header, and gives all the words in the host's byte order. Throws Error.
std::vector<Word> module_words(std::string_view bytes);

// They point into `words`, and no two have the same result. Throws Error.
std::vector<Instruction> split_instructions(std::span<const Word> words);

}  // namespace heddle::compiler::spirv

template <>
struct fmt::formatter<heddle::compiler::spirv::Id> : fmt::formatter<std::uint32_t> {
  auto format(heddle::compiler::spirv::Id id, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "%{}", static_cast<std::uint32_t>(id));
  }
};
