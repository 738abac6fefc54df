#include "compiler/spirv/instruction.h"

#include <llvm/ADT/bit.h>

#include <cstring>

#include "compiler/spirv/limits.h"
#include "compiler/spirv/names.h"

namespace heddle::compiler::spirv {
namespace {

enum HeaderWord : std::size_t { magic_word, version_word, generator_word, bound_word, schema_word, header_words };

Id take_id(Instruction& instruction) {
  const Id id = instruction.id(0);
  instruction.operands = instruction.operands.subspan(1);
  return id;
}

void take_type_and_result(Instruction& instruction, std::vector<bool>& is_defined) {
  bool has_result = false;
  bool has_type = false;
  spv::HasResultAndType(instruction.opcode, &has_result, &has_type);
  if (has_type) instruction.type = take_id(instruction);
  if (!has_result) return;
  instruction.result = take_id(instruction);
  const auto index = static_cast<Word>(instruction.result);
  require(index < is_defined.size(), "the module's ids are to be below {}", is_defined.size());
  require(!is_defined[index], "the id is defined twice");
  is_defined[index] = true;
}

}  // namespace

Word Instruction::word(std::size_t index) const {
  require(index < operands.size(), "it has too few operands");
  return operands[index];
}

Id Instruction::id(std::size_t index) const {
  const Word number = word(index);
  require(number != 0 && number < most_ids, "{} is not an id", number);
  return Id{number};
}

std::string_view Instruction::text(std::size_t index) const {
  word(index);
  const std::span<const Word> rest = operands.subspan(index);
  const std::string_view bytes(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
  const std::size_t end = bytes.find('\0');
  require(end != std::string_view::npos, "its string has no end");
  return bytes.substr(0, end);
}

std::string Instruction::description() const {
  return fmt::format("{}{} at word {}", result == Id::none ? "" : fmt::format("{} = ", result), name_of(opcode), place);
}

std::vector<Word> module_words(std::string_view bytes) {
  if (bytes.size() > most_module_bytes)
    throw Error(fmt::format("the module has {} bytes, and the limit is {}", bytes.size(), most_module_bytes));
  if (bytes.size() < header_words * sizeof(Word) || bytes.size() % sizeof(Word) != 0)
    throw Error(fmt::format("{} bytes are not a header of SPIR-V and a whole number of words", bytes.size()));
  std::vector<Word> words(bytes.size() / sizeof(Word));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[magic_word] == llvm::byteswap(spv::MagicNumber))
    for (Word& word : words) word = llvm::byteswap(word);
  if (words[magic_word] != spv::MagicNumber) throw Error("the module does not start with SPIR-V's magic number");
  const Word major = words[version_word] >> 16;
  const Word minor = words[version_word] >> 8 & 0xff;
  if (major != 1 || minor > last_spirv_minor_version)
    throw Error(fmt::format("the module is SPIR-V {}.{}, and versions 1.0 to 1.{} are supported", major, minor,
                            last_spirv_minor_version));
  if (words[bound_word] > most_ids)
    throw Error(fmt::format("the module has ids up to {}, and the limit is {}", words[bound_word], most_ids));
  return words;
}

std::vector<Instruction> split_instructions(std::span<const Word> words) {
  std::vector<Instruction> instructions;
  std::vector<bool> is_defined(words[bound_word]);
  SourceLine line;
  for (std::size_t place = header_words; place < words.size();) {
    const std::size_t length = words[place] >> spv::WordCountShift;
    Instruction instruction{static_cast<Op>(words[place] & spv::OpCodeMask), static_cast<Word>(place)};
    within(instruction, [&] {
      require(length != 0, "its length is 0");
      require(length <= words.size() - place, "it runs past the module's end");
      instruction.operands = words.subspan(place + 1, length - 1);
      take_type_and_result(instruction, is_defined);
    });
    const std::span<const Word> operands = instruction.operands;
    if (instruction.opcode == Op::OpLabel || instruction.opcode == Op::OpNoLine) line = {};
    if (instruction.opcode == Op::OpLine && operands.size() >= 2 && operands[0] < most_ids)
      line = {Id{operands[0]}, operands[1]};
    instruction.line = line;
    if (instruction.opcode != Op::OpNop && instruction.opcode != Op::OpLine && instruction.opcode != Op::OpNoLine)
      instructions.push_back(instruction);
    place += length;
  }
  return instructions;
}

}  // namespace heddle::compiler::spirv
