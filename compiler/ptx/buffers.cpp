#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

bool is_memory(const ArgumentInfo& argument) {
  return argument.kind == ArgumentKind::global_pointer || argument.kind == ArgumentKind::constant_pointer ||
         argument.kind == ArgumentKind::image;
}

class Buffers {
 public:
  Buffers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant)
      : entry_(entry), kernel_(kernel), is_plain_(variant == PtxVariant::plain), metadata_(entry.getContext()) {
    llvm::MDNode* domain = metadata_.createAnonymousAliasScopeDomain();
    for (const ArgumentInfo& argument : kernel.arguments)
      if (is_memory(argument)) scopes_.emplace_back(&argument, metadata_.createAnonymousAliasScope(domain));
  }

  void mark_if_read_only(llvm::LoadInst& load) const {
    const Arguments arguments = arguments_behind(load.getPointerOperand());
    const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(load.getPointerOperand()));
    const bool is_read_only = (load.getPointerAddressSpace() == constant_space && (is_plain_ || table)) ||
                              (!arguments.empty() && llvm::all_of(arguments, [&](const auto* argument) {
                                return stays_unchanged(*argument);
                              }));
    if (load.isSimple() && is_read_only) load.setMetadata(llvm::LLVMContext::MD_invariant_load, node({}));
  }

  // Unlike noalias, a scope does not hide the memory from a barrier or a fence.
  void set_apart(llvm::Instruction& access, const llvm::Value* pointer) const {
    const Arguments arguments = arguments_behind(pointer);
    if (arguments.empty()) return;
    llvm::SmallVector<llvm::Metadata*> own, others;
    for (const auto& [argument, scope] : scopes_)
      (llvm::is_contained(arguments, argument) ? own : others).push_back(scope);
    access.setMetadata(llvm::LLVMContext::MD_alias_scope, node(own));
    access.setMetadata(llvm::LLVMContext::MD_noalias, node(others));
  }

  // An image's rows start at multiples of a pixel's size.
  void align_if_pixel(llvm::Instruction& access, const llvm::Value* pointer) const {
    const Arguments arguments = arguments_behind(pointer);
    if (arguments.size() != 1 || arguments[0]->kind != ArgumentKind::image) return;
    const std::uint64_t bytes = entry_.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access));
    if (bytes == 8 || bytes == 16) llvm::setLoadStoreAlignment(&access, llvm::Align(bytes));
  }

  void align_if_address(llvm::LoadInst& load) {
    const ArgumentInfo* argument = argument_loaded_by(&load);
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

  // An image's argument starts with the address of its pixels.
  const ArgumentInfo* argument_loaded_by(const llvm::Value* value) const {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
    if (!load || !load->getType()->isPointerTy()) return nullptr;
    const auto offset = load->getPointerOperand()->getPointerOffsetFrom(entry_.getArg(0), entry_.getDataLayout());
    const auto found = std::ranges::find_if(kernel_.arguments, [&](const ArgumentInfo& argument) {
      return is_memory(argument) && static_cast<std::int64_t>(argument.offset) == offset;
    });
    return found == kernel_.arguments.end() ? nullptr : &*found;
  }

  // Empty if the pointer may lead anywhere else.
  Arguments arguments_behind(const llvm::Value* pointer) const {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects);
    Arguments arguments;
    for (const llvm::Value* object : objects) arguments.push_back(argument_loaded_by(object));
    return llvm::is_contained(arguments, nullptr) ? Arguments() : arguments;
  }

  llvm::Function& entry_;
  const KernelInfo& kernel_;
  bool is_plain_;
  llvm::MDBuilder metadata_;
  std::vector<std::pair<const ArgumentInfo*, llvm::MDNode*>> scopes_;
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
      if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
        buffers.set_apart(instruction, pointer);
        buffers.align_if_pixel(instruction, pointer);
      }
    }
}

void mark_read_only_loads(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant) {
  const Buffers buffers(entry, kernel, variant);
  for (llvm::Instruction& instruction : llvm::instructions(entry))
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) buffers.mark_if_read_only(*load);
}

}  // namespace heddle::compiler::ptx
