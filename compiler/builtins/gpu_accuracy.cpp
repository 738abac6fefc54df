#include "compiler/builtins/gpu_accuracy.h"

#include <fmt/format.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/builtins/archive.h"
#include "compiler/ir/mangled_name.h"
#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

// "_Z3sinDv4_f" becomes "_Z20__heddle_relaxed_sinDv4_f".
std::string relaxed_name(llvm::StringRef mangled) {
  constexpr std::string_view prefix = "__heddle_relaxed_";
  const std::optional<MangledName> name = parse_mangled(mangled);
  if (!name) return "";
  return fmt::format("_Z{}{}{}{}", prefix.size() + name->function.size(), prefix, std::string_view(name->function),
                     std::string_view(name->parameters));
}

void choose_callee(llvm::CallInst& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration() || !piece_defining(callee->getName(), Target::gpu)) return;
  if (callee->getName().starts_with("_Z4sqrt")) {  // libclc's always allows 3 ULP.
    replace_and_erase(
        call, llvm::IRBuilder<>(&call).CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, call.getArgOperand(0), &call));
  } else if (call.hasApproxFunc()) {
    const std::string name = relaxed_name(callee->getName());
    if (!piece_defining(name, Target::gpu)) return;
    call.setCalledFunction(
        call.getModule()->getOrInsertFunction(name, callee->getFunctionType(), callee->getAttributes()));
    call.getCalledFunction()->setCallingConv(callee->getCallingConv());
  }
}

}  // namespace

void choose_gpu_accuracy(llvm::Module& module) {
  for (llvm::Function& function : module) {
    const bool may_fuse = function.getFnAttribute("less-precise-fpmad").getValueAsBool();
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!llvm::isa<llvm::FPMathOperator>(instruction)) continue;
      if (may_fuse && instruction.isBinaryOp()) instruction.setHasAllowContract(true);
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) choose_callee(*call);
    }
  }
}

}  // namespace heddle::compiler
