#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/address_space.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// That the kernel does not write through an argument is not enough, since another may point to the same buffer.
bool stays_unchanged(const ArgumentInfo& argument) {
  if (argument.kind == ArgumentKind::image) return argument.image_access == ImageAccess::read_only;
  return argument.kind == ArgumentKind::global_pointer && argument.is_restrict && !argument.writes;
}

// An image's argument starts with the address of its pixels.
bool is_unchanged_argument(const llvm::Value* object, const llvm::Function& entry, const KernelInfo& kernel) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(object);
  if (!load) return false;
  std::int64_t offset = 0;
  if (llvm::GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, entry.getDataLayout()) !=
      entry.getArg(0))
    return false;
  return llvm::any_of(kernel.arguments, [&](const ArgumentInfo& argument) {
    return static_cast<std::int64_t>(argument.offset) == offset && stays_unchanged(argument);
  });
}

bool is_read_only(const llvm::LoadInst& load, const llvm::Function& entry, const KernelInfo& kernel) {
  if (!load.isSimple()) return false;
  if (load.getPointerAddressSpace() == constant_space) return true;
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(load.getPointerOperand(), objects);
  return llvm::all_of(objects, [&](const llvm::Value* object) { return is_unchanged_argument(object, entry, kernel); });
}

}  // namespace

// Other loads lose the mark: NVPTX may copy the launch block to the stack, and that copy is written.
void mark_read_only_loads(llvm::Function& entry, const KernelInfo& kernel) {
  llvm::MDNode* mark = llvm::MDNode::get(entry.getContext(), {});
  for (llvm::Function& function : *entry.getParent())
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
        load->setMetadata(llvm::LLVMContext::MD_invariant_load, is_read_only(*load, entry, kernel) ? mark : nullptr);
}

}  // namespace heddle::compiler::ptx
