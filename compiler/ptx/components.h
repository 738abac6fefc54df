// NVPTX's intrinsics take only scalars.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace heddle::compiler::ptx {

// The operands are all scalars, or all vectors of one length.
inline llvm::Value* call_by_component(llvm::IRBuilder<>& build, llvm::Type* scalar_result, llvm::Intrinsic::ID id,
                                      llvm::ArrayRef<llvm::Value*> operands) {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(operands[0]->getType());
  if (!vector) return build.CreateIntrinsic(scalar_result, id, operands);
  llvm::Value* result = llvm::PoisonValue::get(vector->getWithNewType(scalar_result));
  for (unsigned component = 0; component < vector->getNumElements(); ++component) {
    llvm::SmallVector<llvm::Value*, 2> elements;
    for (llvm::Value* whole : operands) elements.push_back(build.CreateExtractElement(whole, component));
    result = build.CreateInsertElement(result, build.CreateIntrinsic(scalar_result, id, elements), component);
  }
  return result;
}

}  // namespace heddle::compiler::ptx
