#include "compiler/ir/uses.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/address_space.h"

namespace heddle::compiler {

GlobalSet reachable_from(llvm::ArrayRef<const llvm::GlobalValue*> roots) {
  llvm::SetVector<const llvm::Constant*> constants(roots.begin(), roots.end());
  const auto add_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operand_values())
      if (llvm::isa<llvm::Constant>(operand) && !llvm::isa<llvm::ConstantData>(operand))
        constants.insert(llvm::cast<llvm::Constant>(operand));
  };
  GlobalSet globals;
  for (std::size_t i = 0; i < constants.size(); ++i) {
    const llvm::Constant* constant = constants[i];
    if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(constant)) globals.insert(global);
    if (const auto* function = llvm::dyn_cast<llvm::Function>(constant))
      llvm::for_each(llvm::instructions(*function), add_operands);
    else
      add_operands(*constant);
  }
  return globals;
}

std::unique_ptr<llvm::Module> extract(llvm::ArrayRef<const llvm::GlobalValue*> roots) {
  const GlobalSet needed = reachable_from(roots);
  llvm::ValueToValueMapTy copies;
  std::unique_ptr<llvm::Module> module = llvm::CloneModule(
      *roots.front()->getParent(), copies, [&](const llvm::GlobalValue* global) { return needed.contains(global); });
  for (const llvm::GlobalValue& global : roots.front()->getParent()->global_values())
    if (!needed.contains(&global)) llvm::cast<llvm::GlobalValue>(copies[&global])->eraseFromParent();
  return module;
}

std::vector<llvm::CallInst*> calls_in(llvm::Function& caller, llvm::StringRef callee) {
  std::vector<llvm::CallInst*> calls;
  if (!caller.getParent()->getFunction(callee)) return calls;
  for (llvm::Instruction& instruction : llvm::instructions(caller))
    if (is_call_of(instruction, callee)) calls.push_back(llvm::cast<llvm::CallInst>(&instruction));
  return calls;
}

bool is_call_of(const llvm::Value& value, llvm::StringRef callee) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call && call->getCalledFunction() && call->getCalledFunction()->getName() == callee;
}

llvm::Intrinsic::ID intrinsic_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
}

std::uint64_t variable_bytes(const llvm::Function& function) {
  std::uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function))
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      bytes += variable->getAllocationSize(function.getDataLayout()).value_or(llvm::TypeSize::getZero());
  return bytes;
}

bool is_local_variable(const llvm::GlobalValue* global) {
  return llvm::isa<llvm::GlobalVariable>(global) && global->getAddressSpace() == local_space;
}

void mark_pure(llvm::Function& function) {
  function.setDoesNotAccessMemory();
  function.setNotConvergent();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setSpeculatable();
}

llvm::LoadInst* mark_defined(llvm::LoadInst* load) {
  load->setMetadata(llvm::LLVMContext::MD_noundef, llvm::MDNode::get(load->getContext(), {}));
  return load;
}

void replace_and_erase(llvm::Instruction& instruction, llvm::Value* replacement) {
  instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

bool is_in_an_initialiser(const llvm::Value& address) {
  return llvm::any_of(address.users(), [](const llvm::User* user) {
    return llvm::isa<llvm::GlobalValue>(user) || (llvm::isa<llvm::Constant>(user) && is_in_an_initialiser(*user));
  });
}

}  // namespace heddle::compiler
