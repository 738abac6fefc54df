#include "compiler/spirv/intrinsics.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Intrinsics.h>

#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/instruction.h"

namespace heddle::compiler::spirv {
namespace {

bool is_portable(llvm::Intrinsic::ID id) {
  namespace ir = llvm::Intrinsic;
  return llvm::is_contained({ir::bitreverse,
                             ir::bswap,
                             ir::ctpop,
                             ir::fshl,
                             ir::fshr,
                             ir::sadd_sat,
                             ir::ssub_sat,
                             ir::uadd_sat,
                             ir::usub_sat,
                             ir::scmp,
                             ir::ucmp,
                             ir::smax,
                             ir::smin,
                             ir::umax,
                             ir::umin,
                             ir::sadd_with_overflow,
                             ir::ssub_with_overflow,
                             ir::smul_with_overflow,
                             ir::uadd_with_overflow,
                             ir::usub_with_overflow,
                             ir::umul_with_overflow,
                             ir::fptosi_sat,
                             ir::fptoui_sat,
                             ir::fmuladd,
                             ir::is_fpclass,
                             ir::memcpy,
                             ir::memmove,
                             ir::memset,
                             ir::maximum,
                             ir::minimum,
                             ir::vector_reduce_add,
                             ir::vector_reduce_mul,
                             ir::vector_reduce_and,
                             ir::vector_reduce_or,
                             ir::vector_reduce_xor,
                             ir::vector_reduce_smax,
                             ir::vector_reduce_smin,
                             ir::vector_reduce_umax,
                             ir::vector_reduce_umin},
                            id);
}

// Empty if there is none.
llvm::StringRef builtin_for(llvm::Intrinsic::ID id) {
  const llvm::StringRef name = llvm::Intrinsic::getBaseName(id).split('.').second;
  return llvm::StringSwitch<llvm::StringRef>(name)
      .Cases({"acos", "asin", "atan", "atan2", "cos", "cosh", "sin", "sincos", "sinh", "tan", "tanh"}, name)
      .Cases({"exp", "exp10", "exp2", "frexp", "ldexp", "log", "log10", "log2", "pow", "sqrt"}, name)
      .Cases({"ceil", "copysign", "fabs", "floor", "fma", "modf", "rint", "round", "trunc"}, name)
      .Cases({"nearbyint", "roundeven"}, "rint")
      .Cases({"maxnum", "maximumnum"}, "fmax")
      .Cases({"minnum", "minimumnum"}, "fmin")
      .Case("powi", "pown")
      .Default("");
}

// Where an intrinsic gives a pair, the built-in function stores the second result.
llvm::Function& wrap_builtin(llvm::Module& module, llvm::StringRef name, llvm::FunctionType* type) {
  llvm::Function& wrapper =
      *llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, "intrinsic." + name, module);
  wrapper.setCallingConv(llvm::CallingConv::SPIR_FUNC);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", &wrapper));
  llvm::SmallVector<Argument> arguments;
  for (llvm::Argument& argument : wrapper.args()) arguments.push_back(signed_argument(&argument));
  llvm::Type* result = type->getReturnType();
  if (!result->isStructTy()) {
    builder.CreateRet(call_builtin(builder, name, result, arguments));
    return wrapper;
  }
  llvm::Type* second = result->getStructElementType(1);
  llvm::Value* variable = builder.CreateAlloca(second);
  arguments.push_back(pointer_argument(variable, second, true, Pointee::writable));
  llvm::Value* first = call_builtin(builder, name, result->getStructElementType(0), arguments);
  const std::array<llvm::Value*, 2> pair{first, builder.CreateLoad(second, variable)};
  builder.CreateAggregateRet(pair.data(), pair.size());
  return wrapper;
}

// LLVM matches an intrinsic's signature without looking at its operands' kinds, so its own name has to agree too.
std::optional<llvm::SmallVector<llvm::Type*>> overloads_of(llvm::Intrinsic::ID id, llvm::Module& module,
                                                           std::string_view symbol, llvm::FunctionType* type) {
  const bool takes_memory =
      llvm::is_contained({llvm::Intrinsic::memcpy, llvm::Intrinsic::memmove, llvm::Intrinsic::memset}, id);
  const auto is_allowed = [&](const llvm::Type* part) {
    return part->isIntOrIntVectorTy() || part->isFPOrFPVectorTy() || (takes_memory && part->isPointerTy());
  };
  llvm::SmallVector<llvm::Type*> overloads;
  const bool fits = llvm::all_of(type->params(), is_allowed) &&
                    llvm::Intrinsic::getIntrinsicSignature(id, type, overloads) &&
                    llvm::all_of(overloads, is_allowed) && llvm::Intrinsic::getName(id, overloads, &module) == symbol;
  return fits ? std::optional(overloads) : std::nullopt;
}

}  // namespace

llvm::Function& import_intrinsic(llvm::Module& module, std::string_view symbol, llvm::FunctionType* type) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(symbol);
  const llvm::StringRef builtin = id == llvm::Intrinsic::not_intrinsic ? "" : builtin_for(id);
  require(is_portable(id) || !builtin.empty(), "'{}' is not a function that every device has", symbol);
  const auto overloads = overloads_of(id, module, symbol, type);
  if (!overloads) refuse("'{}' is imported with the wrong type", symbol);
  return builtin.empty() ? *llvm::Intrinsic::getOrInsertDeclaration(&module, id, *overloads)
                         : wrap_builtin(module, builtin, type);
}

llvm::Function* emulated_intrinsic(llvm::Module& module, std::string_view symbol, llvm::FunctionType* type) {
  constexpr std::string_view prefix = "spirv.";
  if (!symbol.starts_with("spirv.llvm_")) return nullptr;
  std::string name(symbol.substr(prefix.size()));
  std::ranges::replace(name, '_', '.');
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
  const auto overloads = is_portable(id) ? overloads_of(id, module, name, type) : std::nullopt;
  return overloads ? llvm::Intrinsic::getOrInsertDeclaration(&module, id, *overloads) : nullptr;
}

}  // namespace heddle::compiler::spirv
