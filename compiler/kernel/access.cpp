#include "compiler/kernel/access.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

constexpr Access escapes{.reads = true, .writes = true};

// Whether the instruction gives a pointer into the same memory as its operands.
bool derives_pointer(const llvm::User& user) {
  return llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst, llvm::BitCastInst, llvm::PHINode, llvm::SelectInst,
                   llvm::FreezeInst>(user);
}

bool only_inspects(const llvm::User& user) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&user);
  return llvm::isa<llvm::ICmpInst>(user) || is_call_of(user, primitive::is_local) ||
         is_call_of(user, primitive::is_private) ||
         (intrinsic && intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch);
}

}  // namespace

Access AccessAnalysis::through(const llvm::Argument& pointer) {
  if (const auto found = known_.find(&pointer); found != known_.end()) return found->second;

  const auto effect_of = [&](const llvm::Use& use) -> Access {
    const llvm::User* user = use.getUser();
    if (llvm::isa<llvm::LoadInst>(user)) return {.reads = true};
    if (llvm::isa<llvm::StoreInst>(user))
      return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex() ? Access{.writes = true} : escapes;
    if (llvm::isa<llvm::MemIntrinsic>(user))
      return use.getOperandNo() == 0 ? Access{.writes = true} : Access{.reads = true};
    const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || callee->isDeclaration() || use.getOperandNo() >= callee->arg_size()) return escapes;
    return through(*callee->getArg(use.getOperandNo()));  // A callee that returns it lets it escape.
  };

  Access access;
  llvm::SetVector<const llvm::Value*> pointers;
  pointers.insert(&pointer);
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    for (const llvm::Use& use : pointers[i]->uses()) {
      if (derives_pointer(*use.getUser())) {
        pointers.insert(use.getUser());
      } else if (!only_inspects(*use.getUser())) {
        const Access effect = effect_of(use);
        access.reads |= effect.reads;
        access.writes |= effect.writes;
      }
    }
  }
  return known_[&pointer] = access;
}

}  // namespace heddle::compiler
