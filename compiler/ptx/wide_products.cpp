#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {

void keep_products_narrow(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& product : llvm::instructions(function)) {
    if (!llvm::isa<llvm::GetElementPtrInst>(product) && !match(&product, m_Shl(m_Value(), m_ConstantInt())) &&
        !match(&product, m_Mul(m_Value(), m_Value())))
      continue;
    for (llvm::Use& factor : product.operands()) {
      auto* extension = llvm::dyn_cast<llvm::CastInst>(factor);
      if (!extension || !llvm::isa<llvm::SExtInst, llvm::ZExtInst>(extension) ||
          !extension->getSrcTy()->isIntegerTy(32) || extension->getParent() == product.getParent())
        continue;
      llvm::Instruction* copy = extension->clone();
      copy->insertBefore(product.getIterator());
      factor.set(copy);
    }
  }
}

}  // namespace heddle::compiler::ptx
