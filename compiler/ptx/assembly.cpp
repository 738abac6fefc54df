#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

bool is_local_pointer(const llvm::Type* type) {
  return type->isPointerTy() && type->getPointerAddressSpace() == local_space;
}

// The front end has put an `r` before each output's own letter: see AssemblyOperands.
std::string as_written(llvm::StringRef constraints) {
  std::vector<std::string> operands;
  for (const llvm::StringRef operand : llvm::split(constraints, ',')) {
    std::string& text = operands.emplace_back(operand);
    if (!operand.contains('{') && text.size() > 1 && text[text.size() - 2] == 'r') text.erase(text.size() - 2, 1);
  }
  return llvm::join(operands, ",");
}

void rewrite(llvm::CallInst& call) {
  const auto& assembly = *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  llvm::IRBuilder<> build(&call);
  std::vector<llvm::Value*> operands;
  std::vector<llvm::Type*> types;
  for (llvm::Value* operand : call.args()) {
    if (is_local_pointer(operand->getType())) operand = build.CreatePtrToInt(operand, build.getInt64Ty());
    operands.push_back(operand);
    types.push_back(operand->getType());
  }
  auto* type = llvm::FunctionType::get(call.getType(), types, false);
  llvm::CallInst* made =
      build.CreateCall(llvm::InlineAsm::get(type, assembly.getAsmString(), as_written(assembly.getConstraintString()),
                                            assembly.hasSideEffects()),
                       operands);
  made->setAttributes(llvm::AttributeList().addFnAttributes(
      call.getContext(), llvm::AttrBuilder(call.getContext(), call.getAttributes().getFnAttrs())));
  made->setConvergent();
  replace_and_erase(call, made);
}

// `ld.shared` takes an offset in shared memory, which is what such a pointer is on NVIDIA's platform.
void use_shared_addresses(llvm::Instruction& cast) {
  llvm::IRBuilder<> build(&cast);
  llvm::Type* shared = build.getPtrTy(stays_shared_space);
  if (llvm::isa<llvm::PtrToIntInst>(cast) && is_local_pointer(cast.getOperand(0)->getType()))
    cast.setOperand(0, build.CreateAddrSpaceCast(cast.getOperand(0), shared));
  else if (llvm::isa<llvm::IntToPtrInst>(cast) && is_local_pointer(cast.getType()))
    replace_and_erase(cast,
                      build.CreateAddrSpaceCast(build.CreateIntToPtr(cast.getOperand(0), shared), cast.getType()));
}

}  // namespace

void prepare_assembly(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) function.setConvergent();
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call && call->isInlineAsm()) rewrite(*call);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      use_shared_addresses(instruction);
  }
}

}  // namespace heddle::compiler::ptx
