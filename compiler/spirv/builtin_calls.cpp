#include "compiler/spirv/builtin_calls.h"

#include <fmt/format.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "compiler/builtins/archive.h"
#include "compiler/ir/address_space.h"
#include "compiler/spirv/instruction.h"
#include "compiler/spirv/types.h"

namespace heddle::compiler::spirv {
namespace {

std::string scalar_code(const llvm::Type* type, bool is_signed) {
  if (type->isFloatingPointTy()) return type->isHalfTy() ? "Dh" : type->isFloatTy() ? "f" : "d";
  switch (type->isIntegerTy() ? type->getIntegerBitWidth() : 0) {
    case 8: return is_signed ? "c" : "h";
    case 16: return is_signed ? "s" : "t";
    case 32: return is_signed ? "i" : "j";
    case 64: return is_signed ? "l" : "m";
    default: refuse("built-in functions take only OpenCL C's numbers");
  }
}

std::vector<std::string> number_layers(const llvm::Type* type, bool is_signed) {
  std::string scalar = scalar_code(type->getScalarType(), is_signed);
  if (!type->isVectorTy()) return {std::move(scalar)};
  return {fmt::format("Dv{}_", components_in(type)), std::move(scalar)};
}

// A type that has been written before, but for a scalar, is written as its place among those.
class Mangler {
 public:
  std::string mangle(llvm::ArrayRef<std::string> layers) {
    if (layers.size() == 1 && !llvm::isDigit(layers[0][0])) return layers[0];
    if (const auto earlier = std::ranges::find(written_, layers); earlier != written_.end())
      return earlier == written_.begin() ? "S_" : fmt::format("S{}_", earlier - written_.begin() - 1);
    std::string text = layers[0] + (layers.size() > 1 ? mangle(layers.drop_front()) : "");
    written_.push_back(layers);
    return text;
  }

 private:
  std::vector<llvm::ArrayRef<std::string>> written_;
};

std::string mangled_name(std::string_view name, llvm::ArrayRef<Argument> arguments) {
  std::string symbol = fmt::format("_Z{}{}{}", name.size(), name, arguments.empty() ? "v" : "");
  Mangler mangler;
  for (const Argument& argument : arguments) symbol += mangler.mangle(argument.layers);
  return symbol;
}

}  // namespace

Argument number_argument(llvm::Value* value, bool is_signed) {
  return {value, number_layers(value->getType(), is_signed)};
}

Argument named_argument(llvm::Value* value, std::string_view type) {
  return {value, {fmt::format("{}{}", type.size(), type)}};
}

Argument pointer_argument(llvm::Value* pointer, const llvm::Type* numbers, bool is_signed, Pointee pointee) {
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  Argument argument{pointer, {"P", space == private_space ? "" : fmt::format("U3AS{}", space)}};
  if (pointee != Pointee::writable) argument.layers.back() += pointee == Pointee::atomic ? "V" : "K";
  if (pointee == Pointee::atomic) argument.layers.emplace_back("U7_Atomic");
  llvm::append_range(argument.layers, number_layers(numbers, is_signed));
  return argument;
}

bool has_builtin(std::string_view name, llvm::ArrayRef<Argument> arguments) {
  return piece_defining(mangled_name(name, arguments), Target::cpu).has_value();
}

llvm::Value* call_builtin(llvm::IRBuilder<>& builder, std::string_view name, llvm::Type* result,
                          llvm::ArrayRef<Argument> arguments) {
  return call_unmangled(builder, mangled_name(name, arguments), result,
                        llvm::map_to_vector(arguments, [](const Argument& argument) { return argument.value; }));
}

llvm::Value* call_unmangled(llvm::IRBuilder<>& builder, const std::string& symbol, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> arguments) {
  if (!piece_defining(symbol, Target::cpu)) refuse("there is no built-in function {}", llvm::demangle(symbol));
  const auto types = llvm::map_to_vector(arguments, [](llvm::Value* argument) { return argument->getType(); });
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return call_function(builder, library_function(module, symbol, llvm::FunctionType::get(result, types, false)),
                       arguments);
}

llvm::Function& library_function(llvm::Module& module, const std::string& symbol, llvm::FunctionType* type) {
  llvm::GlobalValue* namesake = module.getNamedValue(symbol);
  auto* function = llvm::dyn_cast_or_null<llvm::Function>(namesake);
  if (function && function->isDeclaration()) {
    if (function->getFunctionType() != type) refuse("{} is called with two different types", llvm::demangle(symbol));
    return *function;
  }
  if (namesake) namesake->setName(symbol + ".program");
  function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, symbol, module);
  function->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  return *function;
}

llvm::CallInst* call_function(llvm::IRBuilder<>& builder, llvm::Function& callee,
                              llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::CallInst* call = builder.CreateCall(&callee, arguments);
  call->setCallingConv(callee.getCallingConv());
  call->setAttributes(callee.getAttributes().removeFnAttributes(callee.getContext()));
  return call;
}

}  // namespace heddle::compiler::spirv
