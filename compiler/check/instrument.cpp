#include "compiler/check/instrument.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/check/marks.h"
#include "compiler/check/objects.h"
#include "compiler/check/unset_values.h"
#include "compiler/ir/access.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler::checking {
namespace {

using llvm::Instruction;
using llvm::Value;

// Programs for OpenCL 1.x have no way to say more, so any atomic read whose result is used acquires.
bool acquires(const Instruction& access) { return access.isAtomic() && !access.use_empty(); }

bool releases(const Instruction& access) {
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&access))
    return llvm::isReleaseOrStronger(update->getOrdering());
  if (const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&access))
    return llvm::isReleaseOrStronger(swap->getSuccessOrdering());
  return llvm::isReleaseOrStronger(llvm::cast<llvm::StoreInst>(access).getOrdering());
}

// The usual loop around a compare-and-swap starts with a plain read, whose value the swap then confirms.
bool is_guess_for_swap(const Instruction& load) {
  llvm::SmallSetVector<const Value*, 8> copies;
  copies.insert(&load);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    for (const llvm::User* user : copies[i]->users()) {
      const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(user);
      if (swap && swap->getCompareOperand() == copies[i]) return true;
      if (llvm::isa<llvm::PHINode, llvm::BitCastInst, llvm::FreezeInst>(user)) copies.insert(user);
    }
  }
  return false;
}

std::vector<Instruction*> instructions_in_order(llvm::Function& function) {
  std::vector<Instruction*> instructions;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function))
    llvm::append_range(instructions, llvm::make_pointer_range(*block));
  return instructions;
}

class Instrumenter {
 public:
  Instrumenter(llvm::Function& entry, const KernelInfo& kernel)
      : entry_(entry),
        has_barriers_(!calls_in(entry, primitive::barrier).empty()),
        caller_(entry),
        builder_(caller_.builder),
        objects_(entry, kernel, caller_) {
    for (llvm::Function& function : *entry.getParent()) {
      has_acquisitions_ |= llvm::any_of(llvm::instructions(function), acquires);
      has_swaps_ |= llvm::any_of(llvm::instructions(function), llvm::IsaPred<llvm::AtomicCmpXchgInst>);
    }
  }

  void run() {
    const Members members(*entry_.getParent());
    for (llvm::Function& function : *entry_.getParent()) {
      if (function.isDeclaration()) continue;
      const std::vector<Instruction*> instructions = instructions_in_order(function);
      UnsetValues unset(instructions, members, caller_);
      for (Instruction* instruction : instructions) {
        unset.visit(*instruction);
        visit(*instruction, unset);
      }
      unset.finish();
    }
    objects_.finish();
    caller_.finish();
  }

 private:
  // Puts what is written in the parcel, and gives the flags that say how.
  std::uint64_t pack_value(Instruction& write) {
    if (write.isAtomic()) {
      const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&write);
      const bool replaces = llvm::isa<llvm::StoreInst>(write) || (update && update->getOperation() == update->Xchg);
      return mode::is_atomic | (replaces ? 0 : mode::updates) | (has_acquisitions_ ? mode::may_release : 0) |
             (has_acquisitions_ && releases(write) ? mode::releases : 0);
    }
    const bool is_store = llvm::isa<llvm::StoreInst>(write);
    Value* value = write.getOperand(is_store ? 0 : 1);
    const std::uint64_t bytes = write.getDataLayout().getTypeStoreSize(value->getType());
    builder_.CreateAlignedStore(value, caller_.parcel(parcel_value_offset, bytes), llvm::Align(1));
    return is_store ? 0 : llvm::isa<llvm::MemSetInst>(write) ? mode::fills : mode::copies;
  }

  void check_access(Instruction& instruction, llvm::Use& pointer, const DirectAccess& access, UnsetValues& unset) {
    const bool writes = access.access.writes;
    if (!writes && objects_.is_within_constant(pointer, access.bytes)) return;
    const auto [label, begin, size] = objects_.origin(pointer);
    builder_.SetInsertPoint(&instruction);
    std::uint64_t flags = unset.pack(instruction);
    if (writes)
      flags |= pack_value(instruction);
    else if (instruction.isAtomic() || (has_swaps_ && is_guess_for_swap(instruction)))
      flags |= mode::is_atomic;
    Value* address = caller_.address(pointer);
    llvm::CallInst* zero =
        caller_.call(writes ? call::write : call::read, {caller_.number(caller_.line_of(instruction) | flags), address,
                                                         access.bytes, label, begin, size, caller_.parcel(0, 0)});
    if (flags & mode::copies) zero->setMemoryEffects(zero->getMemoryEffects() | llvm::MemoryEffects::readOnly());
    unset.unpack(instruction);
    // An access that needs the call's result cannot be moved before it.
    pointer.set(builder_.CreatePtrAdd(pointer, zero));
    if (!acquires(instruction)) return;
    builder_.SetInsertPoint(instruction.getNextNode());
    // Nor can an atomic read be moved past a call that may write memory.
    caller_.call(call::acquire, address)->setMemoryEffects(llvm::MemoryEffects::unknown());
  }

  void take_step(Step step, Value* flags) {
    caller_.call(call::step, {caller_.number(static_cast<std::uint64_t>(step)), flags});
  }

  void visit(Instruction& instruction, UnsetValues& unset) {
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
      step->setNoWrapFlags(llvm::GEPNoWrapFlags::none());
    // A copy's source comes first, as the monitor reads it for the write.
    for (llvm::Use& use : llvm::reverse(instruction.operands()))
      if (const std::optional<DirectAccess> access = direct_access(use)) check_access(instruction, use, *access, unset);

    builder_.SetInsertPoint(&instruction);
    const auto calls = [&](std::string_view name) { return is_call_of(instruction, name); };
    if (const std::optional<Step> step = marked_step(instruction)) {
      take_step(*step, instruction.getOperand(0));
    } else if (calls(primitive::ballot) || calls(primitive::shuffle) || calls(primitive::shuffle_long)) {
      take_step(Step::sub_group_barrier, caller_.number(fence_flag::all));
    } else if (calls(primitive::barrier)) {
      Value* barrier = caller_.number(caller_.line_of(instruction) | ++barriers_ << 16);
      caller_.call(call::arrive, barrier);
      builder_.SetInsertPoint(instruction.getNextNode());
      caller_.call(call::depart, barrier);
    } else if (has_barriers_ && llvm::isa<llvm::ReturnInst>(instruction) && instruction.getFunction() == &entry_) {
      caller_.call(call::arrive, caller_.number(0));
    }
  }

  llvm::Function& entry_;
  const bool has_barriers_;
  Caller caller_;
  llvm::IRBuilder<>& builder_;
  Objects objects_;
  bool has_acquisitions_ = false;
  bool has_swaps_ = false;
  std::uint64_t barriers_ = 0;
};

}  // namespace

void instrument(llvm::Function& entry, const KernelInfo& kernel) {
  llvm::Module& module = *entry.getParent();
  run_passes(module, "function(sroa,dce),globaldce");
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    llvm::EliminateUnreachableBlocks(function);
    for (const auto claim : {llvm::Attribute::Memory, llvm::Attribute::Speculatable, llvm::Attribute::WillReturn,
                             llvm::Attribute::MustProgress})
      function.removeFnAttr(claim);
  }
  Instrumenter(entry, kernel).run();
  drop_marks(module);
}

}  // namespace heddle::compiler::checking
