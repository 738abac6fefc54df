#include "compiler/ir/access.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

constexpr Access escapes{.reads = true, .writes = true};

}  // namespace

std::optional<DirectAccess> direct_access(const llvm::Use& use) {
  const auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
  const unsigned operand = use.getOperandNo();
  const auto of_type = [&](Access access, const llvm::Value& moved) {
    llvm::Type* size = llvm::Type::getInt64Ty(moved.getContext());
    return DirectAccess{access, llvm::ConstantInt::get(size, user->getDataLayout().getTypeStoreSize(moved.getType()))};
  };
  if (!user) return std::nullopt;
  if (llvm::isa<llvm::LoadInst>(user)) return of_type({.reads = true}, *user);
  if (llvm::isa<llvm::StoreInst>(user) && operand == llvm::StoreInst::getPointerOperandIndex())
    return of_type({.writes = true}, *user->getOperand(0));
  if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user) && operand == 0)
    return of_type({.reads = true, .writes = true}, *user->getOperand(1));
  if (const auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(user);
      block && operand < 2 && use->getType()->isPointerTy())
    return DirectAccess{{.reads = operand == 1, .writes = operand == 0}, block->getLength()};
  return std::nullopt;
}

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

bool is_within_group(const llvm::Value& pointer) {
  const auto is_own = [](const llvm::Value* value) {
    return llvm::is_contained({private_space, local_space}, value->getType()->getPointerAddressSpace());
  };
  return is_own(&pointer) || is_own(llvm::getUnderlyingObject(&pointer));
}

bool reaches_other_groups(const llvm::Instruction& instruction) {
  if (const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction))
    return fence->getSyncScopeID() != llvm::SyncScope::SingleThread;
  if (!instruction.isAtomic() && !instruction.isVolatile()) return false;
  if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) return !is_within_group(*pointer);
  return llvm::any_of(instruction.operand_values(), [](const llvm::Value* operand) {
    return operand->getType()->isPointerTy() && !is_within_group(*operand);
  });
}

Access AccessAnalysis::through(const llvm::Value& pointer) {
  if (const auto found = known_.find(&pointer); found != known_.end()) return found->second;

  const auto effect_of = [&](const llvm::Use& use) -> Access {
    if (const auto direct = direct_access(use)) return direct->access;
    const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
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
