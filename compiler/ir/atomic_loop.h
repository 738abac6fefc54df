// An atomic update that the target has no instruction for.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace heddle::compiler {

// Builds a compare-and-swap of integers at the update's address, and gives the value that was there.
using SwapBuilder = llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::Value* expected, llvm::Value* desired)>;

// Replaces the update by a loop of such swaps, which must bring its order and scope.
void replace_by_swaps(llvm::AtomicRMWInst& update, SwapBuilder swap);

}  // namespace heddle::compiler
