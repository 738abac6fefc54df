#include "compiler/builtins/opaque_types.h"

#include <llvm/IR/DerivedTypes.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/rewrite_types.h"

namespace heddle::compiler {
namespace {

llvm::Type* representation(llvm::Type* type) {
  auto* opaque = llvm::dyn_cast<llvm::TargetExtType>(type);
  if (!opaque) return type;
  llvm::LLVMContext& context = type->getContext();
  if (opaque->getName().ends_with("Image")) return llvm::PointerType::get(context, private_space);
  return llvm::IntegerType::get(context, opaque->getName() == "spirv.Sampler" ? 32 : 64);
}

// Clang makes samplers from their flags with the first; the library looks inside images and samplers with the second.
bool is_conversion(const llvm::Function& function) {
  return function.isDeclaration() && (function.getName() == "__translate_sampler_initializer" ||
                                      function.getName().starts_with("_Z23__heddle_representation"));
}

}  // namespace

void lower_opaque_types(llvm::Module& module) {
  rewrite_types(module, representation);
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!is_conversion(function)) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      call->replaceAllUsesWith(call->getArgOperand(0));
      call->eraseFromParent();
    }
    function.eraseFromParent();
  }
}

}  // namespace heddle::compiler
