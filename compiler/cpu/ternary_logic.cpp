#include "compiler/cpu/ternary_logic.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr std::size_t fewest_operators = 3;
constexpr std::size_t most_operators = 8;
constexpr std::array<std::uint8_t, 3> input_tables{0xf0, 0xcc, 0xaa};

bool is_wide_logic(const Instruction& instruction, const SimdHardware& hardware) {
  const llvm::Type* type = instruction.getType();
  return instruction.isBitwiseLogicOp() && type->getScalarSizeInBits() >= 8 && type->isVectorTy() &&
         type->getPrimitiveSizeInBits() % hardware.register_bits == 0;
}

bool is_all_ones(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant && constant->isAllOnesValue();
}

// Operators of which only the first is used elsewhere, and the values that they take.
struct Cone {
  void add(Instruction& operation) {
    operators.insert(&operation);
    inputs.remove(&operation);
    for (Value* operand : operation.operand_values())
      if (!is_all_ones(operand)) inputs.insert(operand);
  }

  bool can_add(const Value* input, const SimdHardware& hardware) const {
    const auto* operation = llvm::dyn_cast<Instruction>(input);
    return operation && is_wide_logic(*operation, hardware) &&
           operation->getParent() == operators.front()->getParent() &&
           llvm::all_of(input->users(), [&](const llvm::User* user) { return llvm::is_contained(operators, user); });
  }

  std::uint8_t truth_table(Value* value) const {
    if (is_all_ones(value)) return 0xff;
    if (const auto* input = llvm::find(inputs, value); input != inputs.end())
      return input_tables.at(static_cast<std::size_t>(input - inputs.begin()));
    const auto& operation = *llvm::cast<Instruction>(value);
    const std::uint8_t left = truth_table(operation.getOperand(0));
    const std::uint8_t right = truth_table(operation.getOperand(1));
    if (operation.getOpcode() == Instruction::And) return left & right;
    return operation.getOpcode() == Instruction::Or ? left | right : left ^ right;
  }

  llvm::SmallSetVector<Instruction*, most_operators> operators;
  llvm::SmallSetVector<Value*, most_operators> inputs;
};

// Paths that part may meet again, so a cone can have more inputs on the way than in the end.
Cone largest_cone(Instruction& root, const SimdHardware& hardware) {
  Cone grown;
  grown.add(root);
  Cone best = grown;
  while (grown.operators.size() < most_operators) {
    const auto* next = llvm::find_if(grown.inputs, [&](const Value* input) { return grown.can_add(input, hardware); });
    if (next == grown.inputs.end()) break;
    grown.add(*llvm::cast<Instruction>(*next));
    if (grown.inputs.size() <= input_tables.size()) best = grown;
  }
  return best;
}

Value* build_ternary(const Cone& cone, const SimdHardware& hardware) {
  Instruction* root = cone.operators.front();
  llvm::IRBuilder<> builder(root);
  const unsigned register_words = hardware.word_lanes();
  const auto words = static_cast<unsigned>(root->getType()->getPrimitiveSizeInBits() / 32);
  llvm::SmallVector<Value*> registers;
  for (unsigned first = 0; first < words; first += register_words) {
    llvm::SmallVector<Value*> arguments;
    for (std::size_t index = 0; index < input_tables.size(); ++index) {
      Value* input = builder.CreateBitCast(cone.inputs[std::min(index, cone.inputs.size() - 1)],
                                           llvm::FixedVectorType::get(builder.getInt32Ty(), words));
      arguments.push_back(builder.CreateShuffleVector(input, llvm::createSequentialMask(first, register_words, 0)));
    }
    registers.push_back(hardware.ternary_logic(builder, arguments, cone.truth_table(root)));
  }
  return builder.CreateBitCast(registers.size() == 1 ? registers.front() : llvm::concatenateVectors(builder, registers),
                               root->getType());
}

}  // namespace

void join_bitwise_logic(llvm::Function& function, const SimdHardware& hardware) {
  if (!hardware.ternary_logic) return;
  llvm::SmallVector<llvm::WeakVH> roots;
  for (Instruction& instruction : llvm::instructions(function))
    if (is_wide_logic(instruction, hardware)) roots.emplace_back(&instruction);
  for (Value* root : llvm::reverse(roots)) {
    if (!root) continue;
    const Cone cone = largest_cone(*llvm::cast<Instruction>(root), hardware);
    if (cone.operators.size() < fewest_operators || cone.inputs.empty()) continue;
    root->replaceAllUsesWith(build_ternary(cone, hardware));
    llvm::RecursivelyDeleteTriviallyDeadInstructions(root);
  }
}

}  // namespace heddle::compiler
