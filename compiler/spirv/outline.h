// What a module says of itself before its types and its code, and where those lie.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/spirv/instruction.h"

namespace heddle::compiler::spirv {

// Those of an id that have an effect. The others are hints.
struct Decorations {
  std::string_view name;  // For people, as OpName gives it.
  std::optional<spv::LinkageType> linkage;
  std::string_view symbol;  // If it has a linkage.
  std::optional<spv::BuiltIn> built_in;
  std::optional<spv::FPRoundingMode> rounding;
  std::optional<SpecialisationId> specialisation;
  std::optional<std::string_view> host_name;  // Of a variable.
  Word alignment = 0;                         // A power of two, if it has one.
  bool is_by_value = false;
  bool is_constant = false;
  bool is_packed = false;
  bool is_restrict = false;
  bool is_volatile = false;
  bool may_contract = false;
  bool saturates = false;
};

struct FunctionText {
  const Instruction* head = nullptr;
  std::span<const Instruction> parameters;
  std::span<const Instruction> body;  // Without OpFunctionEnd. It is empty in a declaration.
};

// It holds the module's words, into which all else points.
struct Outline {
  explicit Outline(std::string_view bytes);  // Throws Error.
  Outline(const Outline&) = delete;

  const Decorations& decorations_of(Id id) const;
  // Whether it is for debuggers or optimisers alone.
  bool is_hint(const Instruction& instruction) const;

  const std::vector<Word> words;
  const std::vector<Instruction> instructions;
  std::vector<const Instruction*> requirements;  // Capabilities, extensions, instruction sets and the memory model.
  std::vector<const Instruction*> entry_points;
  llvm::DenseMap<Id, std::vector<const Instruction*>> execution_modes;
  std::vector<std::string_view> strings;
  llvm::DenseSet<Id> opencl_std_sets;
  llvm::DenseSet<Id> debug_sets;
  llvm::DenseMap<Id, Decorations> decorations;
  std::vector<const Instruction*> declarations;  // Of types, constants and variables.
  std::vector<FunctionText> functions;
};

SpecialisationSizes specialisation_sizes(const Outline& outline);

}  // namespace heddle::compiler::spirv
