#include "compiler/kernel/known_spaces.h"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {

void resolve_known_spaces(llvm::Function& function) {
  for (const auto& [question, space] :
       {std::pair{primitive::is_local, local_space}, {primitive::is_private, private_space}}) {
    for (llvm::CallInst* call : calls_in(function, question)) {
      llvm::SmallVector<const llvm::Value*> objects;
      llvm::getUnderlyingObjects(call->getArgOperand(0), objects, nullptr, 0);
      const auto count_in = [&](unsigned wanted) {
        return llvm::count_if(objects, [&](const llvm::Value* object) {
          // Any other private pointer may be null, which is in no space.
          const unsigned own = object->getType()->getPointerAddressSpace();
          return wanted == (own == private_space && !llvm::isa<llvm::AllocaInst>(object) ? generic_space : own);
        });
      };
      const auto inside = count_in(space);
      if (count_in(generic_space) == 0 && (inside == 0 || inside == std::ssize(objects)))
        replace_and_erase(*call, llvm::ConstantInt::getBool(call->getContext(), inside != 0));
    }
  }
}

}  // namespace heddle::compiler
