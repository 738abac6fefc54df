#include "compiler/kernel/assembly.h"

#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/compiler.h"

namespace heddle::compiler {
namespace {

// The letters are those of NVIDIA's "Inline PTX Assembly in CUDA". A number stands for an output's register.
bool fits_constraint(const std::string& code, llvm::Type* type, const llvm::DataLayout& layout) {
  if (!type->isIntOrPtrTy() && !type->isFloatingPointTy()) return false;
  const std::uint64_t bits = layout.getTypeSizeInBits(type);
  if (code == "h") return bits == 16;
  if (code == "r" || code == "f") return bits == 32;
  if (code == "l" || code == "d") return bits == 64;
  return (code == "n" && type->isIntegerTy()) || llvm::isDigit(code.front());
}

}  // namespace

bool has_assembly(const llvm::GlobalValue* global) {
  const auto* function = llvm::dyn_cast<llvm::Function>(global);
  return function && llvm::any_of(llvm::instructions(*function), [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return call && call->isInlineAsm();
         });
}

void require_ptx_operands(const llvm::CallBase& assembly) {
  const auto refuse = [&](std::string_view what) {
    throw Error(
        fmt::format("the inline assembly in '{}' has {}", llvm::demangle(assembly.getFunction()->getName()), what));
  };
  if (!llvm::isa<llvm::CallInst>(assembly)) refuse("a goto");
  unsigned outputs = 0;
  unsigned inputs = 0;
  for (const auto& operand : llvm::cast<llvm::InlineAsm>(assembly.getCalledOperand())->ParseConstraints()) {
    if (operand.Type == llvm::InlineAsm::isClobber) continue;
    if (operand.isIndirect || operand.Codes.empty()) refuse("an operand that is not a scalar in a register");
    llvm::Type* type = operand.Type == llvm::InlineAsm::isInput ? assembly.getArgOperand(inputs++)->getType()
                       : assembly.getType()->isStructTy()       ? assembly.getType()->getStructElementType(outputs++)
                                                                : assembly.getType();
    if (!fits_constraint(operand.Codes.back(), type, assembly.getDataLayout()))
      refuse(fmt::format("an operand for which \"{}\" is no constraint of PTX", operand.Codes.back()));
  }
}

}  // namespace heddle::compiler
