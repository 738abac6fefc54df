#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/argument_memory.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

class Buffers {
 public:
  Buffers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant)
      : entry_(entry), kernel_(kernel), is_plain_(variant == PtxVariant::plain), metadata_(entry.getContext()) {}

  void mark_if_read_only(llvm::LoadInst& load) const {
    const Arguments arguments = arguments_behind(load.getPointerOperand());
    const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(load.getPointerOperand()));
    const bool is_read_only = (load.getPointerAddressSpace() == constant_space && (is_plain_ || table)) ||
                              (!arguments.empty() && llvm::all_of(arguments, [&](const auto* argument) {
                                return stays_unchanged(*argument);
                              }));
    if (load.isSimple() && is_read_only) load.setMetadata(llvm::LLVMContext::MD_invariant_load, node({}));
  }

  // An image's rows start at multiples of a pixel's size.
  void align_if_pixel(llvm::Instruction& access, const llvm::Value* pointer) const {
    const Arguments arguments = arguments_behind(pointer);
    if (arguments.size() != 1 || arguments[0]->kind != ArgumentKind::image) return;
    const std::uint64_t bytes = entry_.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access));
    if (bytes == 8 || bytes == 16) llvm::setLoadStoreAlignment(&access, llvm::Align(bytes));
  }

  void align_if_address(llvm::LoadInst& load) {
    const ArgumentInfo* argument = memory_loaded_by(load, entry_, kernel_);
    if (!argument || argument->kind == ArgumentKind::image) return;
    llvm::Constant* bytes = llvm::ConstantInt::get(llvm::Type::getInt64Ty(load.getContext()), plain_alignment);
    load.setMetadata(llvm::LLVMContext::MD_align, node(metadata_.createConstant(bytes)));
    mark_defined(&load);
  }

 private:
  using Arguments = llvm::SmallVector<const ArgumentInfo*, 2>;

  llvm::MDNode* node(llvm::ArrayRef<llvm::Metadata*> parts) const {
    return llvm::MDNode::get(entry_.getContext(), parts);
  }

  // That the kernel does not write through an argument is not enough, if another may point to the same buffer.
  // Programs do that whatever `restrict`, `constant` and `read_only` promise.
  bool stays_unchanged(const ArgumentInfo& argument) const { return !argument.writes && is_plain_; }

  Arguments arguments_behind(const llvm::Value* pointer) const { return memory_behind(*pointer, entry_, kernel_); }

  llvm::Function& entry_;
  const KernelInfo& kernel_;
  bool is_plain_;
  llvm::MDBuilder metadata_;
};

}  // namespace

void describe_buffers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant) {
  Buffers buffers(entry, kernel, variant);
  for (llvm::Function& function : *entry.getParent())
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      // Other loads lose the mark: NVPTX may copy the launch block to the stack, and that copy is written.
      instruction.setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);
      if (load) buffers.mark_if_read_only(*load);
      if (variant != PtxVariant::plain) {
        instruction.setMetadata(llvm::LLVMContext::MD_noalias, nullptr);
        continue;
      }
      if (load) buffers.align_if_address(*load);
      if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction))
        buffers.align_if_pixel(instruction, pointer);
    }
  if (variant == PtxVariant::plain) set_arguments_apart(entry, kernel);
}

void mark_read_only_loads(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant) {
  const Buffers buffers(entry, kernel, variant);
  for (llvm::Instruction& instruction : llvm::instructions(entry))
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) buffers.mark_if_read_only(*load);
}

}  // namespace heddle::compiler::ptx
