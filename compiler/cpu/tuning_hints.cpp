#include "compiler/cpu/tuning_hints.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "compiler/cache/packer.h"
#include "compiler/cpu/work_item.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;

// Compiling a larger kernel again would stall the program for a second or more.
constexpr unsigned most_instructions_to_tune = 3000;

// Whether it may decide a stride, a divisor or a trip count.
bool is_influential(const Instruction& field, const llvm::LoopInfo& loops) {
  llvm::SmallSetVector<const llvm::Value*, 16> derived;
  derived.insert(&field);
  for (std::size_t i = 0; i < derived.size(); ++i) {
    for (const llvm::Use& use : derived[i]->uses()) {
      const auto* user = llvm::cast<Instruction>(use.getUser());
      const llvm::Loop* loop = loops.getLoopFor(user->getParent());
      if (user->isIntDivRem() && use.getOperandNo() == 1) return true;
      if (loop && (user->isTerminator() || user->getOpcode() == Instruction::Mul)) return true;
      if (user->getOpcode() == Instruction::And && !user->getType()->isIntegerTy(1) &&
          !llvm::isa<llvm::Constant>(user->getOperand(1)))
        return true;
      if (user->getType()->isIntegerTy() && !user->mayReadOrWriteMemory()) derived.insert(user);
    }
  }
  return false;
}

}  // namespace

void transfer(Packer& packer, TuningHints& hints) {
  auto& [shapes, packs_sub_groups, may_need_lock_step, loops, rounds_alike, influential, instructions, index_checks,
         work] = hints;
  packer(shapes, packs_sub_groups, may_need_lock_step, loops, rounds_alike, influential, instructions,
         index_checks.steps, work.steps);
}

void find_tuning_hints(llvm::Function& work_item, bool rounds_alike, TuningHints& hints) {
  hints.rounds_alike = rounds_alike;
  for (const Instruction& instruction : llvm::instructions(work_item)) {
    const bool is_access = llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction);
    const llvm::Type* type = is_access ? llvm::getLoadStoreType(&instruction) : instruction.getType();
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    const unsigned components = vector ? vector->getNumElements() : 1;
    hints.instructions += is_access ? components * components : components;  // An access is a transposition.
  }
  if (work_item.getInstructionCount() > most_instructions_to_tune || !rounds_alike) {
    hints.shapes = {hints.shapes.front()};
    return;
  }
  const llvm::DominatorTree dominators(work_item);
  const llvm::LoopInfo loops(dominators);
  auto* next = hints.influential.begin();
  for (const Instruction& instruction : llvm::instructions(work_item)) {
    const std::optional<BlockField> field = field_loaded_by(instruction);
    if (field && next != hints.influential.end() && !llvm::is_contained(hints.influential, *field) &&
        is_influential(instruction, loops))
      *next++ = *field;
  }
}

}  // namespace heddle::compiler
