#include "compiler/ir/index_types.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/uses.h"

namespace heddle::compiler {

void index_by_one_type(llvm::Function& function) {
  llvm::MapVector<const llvm::Value*, llvm::SmallVector<llvm::GetElementPtrInst*>> by_pointer;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
        address && !address->hasAllConstantIndices())
      by_pointer[address->getPointerOperand()].push_back(address);
  for (const auto& addresses : llvm::make_second_range(by_pointer)) {
    if (llvm::all_equal(llvm::map_range(addresses, std::mem_fn(&llvm::GetElementPtrInst::getSourceElementType))))
      continue;
    for (llvm::GetElementPtrInst* address : addresses) {
      llvm::IRBuilder<> builder(address);
      llvm::Value* offset = llvm::emitGEPOffset(&builder, address->getDataLayout(), address);
      replace_and_erase(*address, builder.CreatePtrAdd(address->getPointerOperand(), offset));
    }
  }
}

}  // namespace heddle::compiler
