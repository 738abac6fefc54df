#include "compiler/kernel/prove_indices.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>

#include "compiler/kernel/intervals.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;

// What overflows even when every size and argument is this small is meant to, as in a hash, or depends on data.
constexpr std::uint8_t modest_value = 16;

// The operations that widened integers are made of, loops' counters among them; the most deeply nested first.
auto index_arithmetic(llvm::Function& entry, const llvm::LoopInfo& loops) {
  llvm::SetVector<Instruction*> parts;
  const auto add_part = [&](Value* value) {
    auto* part = llvm::dyn_cast<Instruction>(value);
    if (part && part->getType()->isIntegerTy(32)) parts.insert(part);
  };
  for (Instruction& instruction : llvm::instructions(entry))
    if (llvm::isa<llvm::SExtInst>(instruction) || (llvm::isa<llvm::ZExtInst>(instruction) && instruction.hasNonNeg()))
      add_part(instruction.getOperand(0));
  std::multimap<unsigned, Instruction*, std::greater<>> arithmetic;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Instruction* part = parts[i];
    const auto* sum = llvm::dyn_cast<llvm::PossiblyDisjointInst>(part);
    if (llvm::isa<llvm::BinaryOperator>(part) && llvm::isa<llvm::OverflowingBinaryOperator>(part)) {
      if (!part->hasNoSignedWrap()) arithmetic.emplace(loops.getLoopDepth(part->getParent()), part);
    } else if (!llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::MinMaxIntrinsic>(part) &&
               !(sum && sum->isDisjoint()) &&
               !llvm::is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr}, part->getOpcode())) {
      continue;
    }
    llvm::for_each(part->operand_values(), add_part);
  }
  return arithmetic;
}

std::vector<std::byte> modest_block(std::span<const IntervalProgram::Operation> steps, std::size_t bytes) {
  std::vector<std::byte> block(bytes);
  for (const IntervalProgram::Operation& step : steps)
    if (step.op == IntervalProgram::Op::field) block[static_cast<std::size_t>(step.value)] = std::byte{modest_value};
  return block;
}

}  // namespace

IntervalProgram prove_indices(llvm::Function& entry) {
  Intervals intervals(entry);
  std::vector<std::pair<Instruction*, IntervalProgram::Step>> candidates;
  for (const auto& [depth, operation] : index_arithmetic(entry, intervals.loops()))
    candidates.emplace_back(operation, intervals.of(operation));

  IntervalProgram checks = intervals.program();
  const std::vector<bool> proved =
      checks.proved_for(modest_block(checks.steps, entry.getArg(0)->getDereferenceableBytes()));
  for (const auto& [operation, step] : candidates) {
    if (!proved[index_of(step)]) continue;
    operation->setHasNoSignedWrap(true);
    checks.steps[index_of(step)].must_not_overflow = true;
  }
  checks.drop_unused();
  return checks;
}

}  // namespace heddle::compiler
