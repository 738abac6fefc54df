#include "compiler/cpu/advice.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "compiler/builtins/host_functions.h"
#include "compiler/cpu/work_item.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;

// Compiling a larger kernel again would stall the program for a second or more.
constexpr unsigned most_instructions_to_tune = 3000;

// A launch must give the same bits however often it is repeated, so code may be replaced only by code that rounds
// alike.
bool may_round_differently(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call && host_function_address(call->getCalledFunction()->getName())) return true;
  const auto* operation = llvm::dyn_cast<llvm::FPMathOperator>(&instruction);
  if (!operation) return false;
  const auto* divisor =
      operation->getOpcode() == Instruction::FDiv ? llvm::dyn_cast<llvm::CallInst>(operation->getOperand(1)) : nullptr;
  return operation->getFastMathFlags().any() || (divisor && divisor->getIntrinsicID() == llvm::Intrinsic::sqrt);
}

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

void advise_on_tuning(llvm::Function& work_item, Advice& advice) {
  for (const Instruction& instruction : llvm::instructions(work_item)) {
    const bool is_access = llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction);
    const llvm::Type* type = is_access ? llvm::getLoadStoreType(&instruction) : instruction.getType();
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    const unsigned components = vector ? vector->getNumElements() : 1;
    advice.instructions += is_access ? components * components : components;  // An access is a transposition.
  }
  const auto is_inexact = [](const llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), may_round_differently);
  };
  if (work_item.getInstructionCount() > most_instructions_to_tune || llvm::any_of(*work_item.getParent(), is_inexact)) {
    advice.forms = {advice.forms.front()};
    return;
  }
  const llvm::DominatorTree dominators(work_item);
  const llvm::LoopInfo loops(dominators);
  auto* next = advice.influential.begin();
  for (const Instruction& instruction : llvm::instructions(work_item)) {
    const std::optional<BlockField> field = field_loaded_by(instruction);
    if (field && next != advice.influential.end() && !llvm::is_contained(advice.influential, *field) &&
        is_influential(instruction, loops))
      *next++ = *field;
  }
}

}  // namespace heddle::compiler
