#include "compiler/cpu/rare_paths.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/builtins/host_functions.h"
#include "compiler/ir/loops.h"

namespace heddle::compiler {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

constexpr std::size_t most_rare_users = 4;

// For each block that is reached only by an unlikely edge, the one that such an edge leads to.
llvm::DenseMap<const BasicBlock*, BasicBlock*> starts_of_rare_paths(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  llvm::DenseMap<const BasicBlock*, BasicBlock*> starts;
  for (BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    const auto* above = dominators.getNode(block)->getIDom();
    if (BasicBlock* start = above ? starts.lookup(above->getBlock()) : nullptr)
      starts[block] = start;
    else if (is_rarely_run(*block))
      starts[block] = block;
  }
  return starts;
}

BasicBlock& place_of(const llvm::Use& use) {
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
  return *(phi ? phi->getIncomingBlock(use) : llvm::cast<Instruction>(use.getUser())->getParent());
}

bool is_plain_vector_arithmetic(const Instruction& instruction) {
  return instruction.getType()->isVectorTy() &&
         (!instruction.getType()->isFPOrFPVectorTy() || llvm::isa<llvm::SelectInst>(instruction)) &&
         llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::ShuffleVectorInst,
                   llvm::InsertElementInst, llvm::SelectInst, llvm::ICmpInst, llvm::MinMaxIntrinsic>(instruction);
}

llvm::Function& wrap(llvm::Function& callee, llvm::Function& caller) {
  auto* wrapper = llvm::Function::Create(callee.getFunctionType(), llvm::GlobalValue::InternalLinkage,
                                         callee.getName() + ".sparing", caller.getParent());
  wrapper->addFnAttrs({caller.getContext(), caller.getAttributes().getFnAttrs()});
  wrapper->setCallingConv(llvm::CallingConv::PreserveAll);
  llvm::IRBuilder<> builder(BasicBlock::Create(caller.getContext(), "", wrapper));
  builder.CreateRet(
      builder.CreateCall(&callee, llvm::SmallVector<llvm::Value*>(llvm::make_pointer_range(wrapper->args()))));
  return *wrapper;
}

}  // namespace

void spare_registers_in_rare_calls(llvm::Function& function) {
  llvm::DenseMap<const llvm::Function*, llvm::Function*> wrappers;
  const auto starts = starts_of_rare_paths(function);
  for (Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || !host_function_address(callee->getName()) || !starts.contains(call->getParent())) continue;
    llvm::Function*& wrapper = wrappers[callee];
    if (!wrapper) wrapper = &wrap(*callee, function);
    call->setCalledFunction(wrapper);
    call->setCallingConv(wrapper->getCallingConv());
  }
}

void sink_into_branches(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::PostDominatorTree post_dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (BasicBlock* block : llvm::post_order(&function)) {
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(*block))) {
      if (instruction.use_empty() || instruction.mayReadOrWriteMemory() || instruction.mayHaveSideEffects() ||
          llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction))
        continue;
      BasicBlock* later = &place_of(*instruction.use_begin());
      for (const llvm::Use& use : instruction.uses())
        later = dominators.findNearestCommonDominator(later, &place_of(use));
      while (loops.getLoopFor(later) != loops.getLoopFor(block))
        later = dominators.getNode(later)->getIDom()->getBlock();
      if (!post_dominators.dominates(later, block)) instruction.moveBefore(*later, later->getFirstInsertionPt());
    }
  }
}

void sink_into_rare_paths(llvm::Function& function) {
  const auto starts = starts_of_rare_paths(function);
  if (starts.empty()) return;
  for (BasicBlock* block : llvm::post_order(&function)) {
    if (starts.contains(block)) continue;
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(*block))) {
      if (!is_plain_vector_arithmetic(instruction)) continue;
      llvm::SmallMapVector<BasicBlock*, llvm::SmallVector<llvm::Use*>, 4> uses;
      for (llvm::Use& use : instruction.uses()) uses[starts.lookup(&place_of(use))].push_back(&use);
      if (uses.contains(nullptr) || uses.size() > most_rare_users) continue;
      for (const auto& [start, own] : uses) {
        Instruction* copy = instruction.clone();
        copy->insertBefore(start->getFirstInsertionPt());
        for (llvm::Use* use : own) use->set(copy);
      }
      instruction.eraseFromParent();
    }
  }
}

}  // namespace heddle::compiler
