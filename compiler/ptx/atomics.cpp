#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

using llvm::AtomicOrdering;

// The built-in functions use the single-thread scope for a work-group, and the default one for the device.
llvm::SyncScope::ID ptx_scope(const llvm::Instruction& atomic) {
  const bool within_group = llvm::getAtomicSyncScopeID(&atomic) == llvm::SyncScope::SingleThread;
  return atomic.getContext().getOrInsertSyncScopeID(within_group ? "block" : "device");
}

bool is_private(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  return llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst>);
}

// NVPTX writes a relaxed atom whatever the ordering is.
void order_with_fences(llvm::AtomicRMWInst& update) {
  const AtomicOrdering ordering = update.getOrdering();
  llvm::IRBuilder<> build(&update);
  if (llvm::isReleaseOrStronger(ordering))
    build.CreateFence(ordering == AtomicOrdering::SequentiallyConsistent ? ordering : AtomicOrdering::AcquireRelease,
                      update.getSyncScopeID());
  build.SetInsertPoint(update.getNextNode());
  if (llvm::isAcquireOrStronger(ordering)) build.CreateFence(AtomicOrdering::AcquireRelease, update.getSyncScopeID());
  update.setOrdering(AtomicOrdering::Monotonic);
}

// PTX has no atom for a thread's own memory, where none is needed.
void lower_atomic(llvm::Instruction& atomic) {
  llvm::setAtomicSyncScopeID(&atomic, ptx_scope(atomic));
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) {
    if (is_private(update->getPointerOperand()))
      llvm::lowerAtomicRMWInst(update);
    else
      order_with_fences(*update);
  } else if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&atomic)) {
    if (is_private(exchange->getPointerOperand())) llvm::lowerAtomicCmpXchgInst(exchange);
  }
}

}  // namespace

void lower_atomics(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (instruction.isAtomic()) lower_atomic(instruction);
}

}  // namespace heddle::compiler::ptx
