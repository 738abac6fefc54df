#include "compiler/cpu/masked_stores.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/kernel/launch_header.h"

namespace heddle::compiler {

void hide_constant_store_masks(llvm::Function& function) {
  llvm::IRBuilder<> at_start(&function.getEntryBlock(), function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::SmallDenseMap<llvm::Type*, llvm::Value*> no_lanes;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* store = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (!store || store->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
    auto* data = llvm::cast<llvm::VectorType>(store->getArgOperand(0)->getType());
    if (!data->isIntOrIntVectorTy() || data->getScalarSizeInBits() == 64) continue;
    llvm::Use& mask = store->getArgOperandUse(store->arg_size() - 1);
    llvm::Value*& none = no_lanes[mask->getType()];
    if (!none) {
      llvm::Value* dimensions =
          load_header_field(at_start, function.getArg(0), offsetof(LaunchHeader, dimensions), at_start.getInt32(0));
      none = at_start.CreateVectorSplat(data->getElementCount(), at_start.CreateIsNull(dimensions));
    }
    mask.set(llvm::IRBuilder<>(store).CreateXor(mask, none));
  }
}

}  // namespace heddle::compiler
