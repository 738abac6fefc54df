#include "compiler/kernel/argument_memory.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/MDBuilder.h>

namespace heddle::compiler {
namespace {

bool is_memory(const ArgumentInfo& argument) {
  return argument.kind == ArgumentKind::global_pointer || argument.kind == ArgumentKind::constant_pointer ||
         argument.kind == ArgumentKind::image;
}

}  // namespace

const ArgumentInfo* memory_loaded_by(const llvm::Value& address, const llvm::Function& entry,
                                     const KernelInfo& kernel) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&address);
  if (!load || !load->getType()->isPointerTy()) return nullptr;
  const auto offset = load->getPointerOperand()->getPointerOffsetFrom(entry.getArg(0), entry.getDataLayout());
  const auto found = std::ranges::find_if(kernel.arguments, [&](const ArgumentInfo& argument) {
    return is_memory(argument) && static_cast<std::int64_t>(argument.offset) == offset;
  });
  return found == kernel.arguments.end() ? nullptr : &*found;
}

llvm::SmallVector<const ArgumentInfo*, 2> memory_behind(const llvm::Value& pointer, const llvm::Function& entry,
                                                        const KernelInfo& kernel) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(&pointer, objects);
  llvm::SmallVector<const ArgumentInfo*, 2> arguments;
  for (const llvm::Value* object : objects) arguments.push_back(memory_loaded_by(*object, entry, kernel));
  if (llvm::is_contained(arguments, nullptr)) arguments.clear();
  return arguments;
}

void set_arguments_apart(llvm::Function& entry, const KernelInfo& kernel) {
  llvm::LLVMContext& context = entry.getContext();
  llvm::MDBuilder metadata(context);
  llvm::MDNode* domain = metadata.createAnonymousAliasScopeDomain();
  std::vector<std::pair<const ArgumentInfo*, llvm::MDNode*>> scopes;
  for (const ArgumentInfo& argument : kernel.arguments)
    if (is_memory(argument)) scopes.emplace_back(&argument, metadata.createAnonymousAliasScope(domain));

  for (llvm::Instruction& access : llvm::instructions(entry)) {
    const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
    if (!pointer) continue;
    const auto arguments = memory_behind(*pointer, entry, kernel);
    if (arguments.empty()) continue;
    llvm::SmallVector<llvm::Metadata*> own, others;
    for (const auto& [argument, scope] : scopes)
      (llvm::is_contained(arguments, argument) ? own : others).push_back(scope);
    access.setMetadata(llvm::LLVMContext::MD_alias_scope, llvm::MDNode::get(context, own));
    access.setMetadata(llvm::LLVMContext::MD_noalias, llvm::MDNode::get(context, others));
  }
}

}  // namespace heddle::compiler
