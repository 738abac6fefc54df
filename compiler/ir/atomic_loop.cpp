#include "compiler/ir/atomic_loop.h"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir/uses.h"

namespace heddle::compiler {

void replace_by_swaps(llvm::AtomicRMWInst& update, SwapBuilder swap) {
  llvm::IRBuilder<> builder(&update);
  llvm::Type* bits = builder.getIntNTy(update.getType()->getScalarSizeInBits());
  llvm::LoadInst* first = builder.CreateAlignedLoad(bits, update.getPointerOperand(), update.getAlign());
  first->setAtomic(llvm::AtomicOrdering::Monotonic, update.getSyncScopeID());
  llvm::BasicBlock* loop = update.getParent()->splitBasicBlock(&update);
  llvm::BasicBlock* after = loop->splitBasicBlock(&update);
  loop->getTerminator()->eraseFromParent();

  builder.SetInsertPoint(loop);
  llvm::PHINode* expected = builder.CreatePHI(bits, 2);
  llvm::Value* before = builder.CreateBitCast(expected, update.getType());
  llvm::Value* desired = llvm::buildAtomicRMWValue(update.getOperation(), builder, before, update.getValOperand());
  llvm::Value* seen = swap(builder, expected, builder.CreateBitCast(desired, bits));
  builder.CreateCondBr(builder.CreateICmpEQ(seen, expected), after, loop);
  expected->addIncoming(first, first->getParent());
  expected->addIncoming(seen, loop);
  replace_and_erase(update, before);
}

}  // namespace heddle::compiler
