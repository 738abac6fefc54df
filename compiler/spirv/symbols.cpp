#include "compiler/spirv/symbols.h"

#include <llvm/Bitcode/BitcodeReader.h>

#include "compiler/builtins/archive.h"
#include "compiler/spirv/intrinsics.h"

namespace heddle::compiler::spirv {
namespace {

constexpr std::size_t longest_internal_name = 256;

void check_against_library(llvm::LLVMContext& context, std::string_view symbol, const llvm::FunctionType* type) {
  const std::optional<std::string_view> bitcode = piece_defining(symbol, Target::cpu);
  if (!bitcode) return;
  const std::unique_ptr<llvm::Module> piece =
      llvm::cantFail(llvm::getLazyBitcodeModule(llvm::MemoryBufferRef(*bitcode, "builtins"), context));
  const llvm::Function* function = piece->getFunction(symbol);
  require(function && function->getFunctionType() == type, "'{}' is imported with the wrong type", symbol);
}

}  // namespace

void check_symbol(std::string_view symbol) {
  const llvm::StringRef name = symbol;
  require(!name.empty() && name[0] != '\1' && !name.starts_with("llvm.") && !name.contains("__heddle") &&
              name != "__translate_sampler_initializer",
          "the name '{}' cannot be used", symbol);
}

void name_global(llvm::GlobalValue& global, Id id, const Decorations& decorations) {
  // LLVM's own lists, such as llvm.used, mean nothing here.
  if (!decorations.linkage || decorations.symbol.starts_with("llvm.")) {
    require(decorations.linkage != spv::LinkageType::Import, "the name '{}' cannot be used", decorations.symbol);
    const std::string_view name = decorations.name.substr(0, longest_internal_name);
    const bool is_usable = !name.empty() && name[0] != '\1' && !name.starts_with("llvm");
    global.setLinkage(llvm::GlobalValue::InternalLinkage);
    global.setName(fmt::format("{}.{}", is_usable ? name : "id", static_cast<Word>(id)));
    return;
  }
  check_symbol(decorations.symbol);
  require(!global.getParent()->getNamedValue(decorations.symbol), "the name '{}' is used twice", decorations.symbol);
  require(llvm::isa<llvm::Function>(global) || !piece_defining(decorations.symbol, Target::cpu),
          "'{}' is the name of a built-in function", decorations.symbol);
  global.setName(decorations.symbol);
  // LLVM's linker would drop a linkonce definition that only a later unit uses.
  global.setLinkage(decorations.linkage == spv::LinkageType::LinkOnceODR ? llvm::GlobalValue::WeakODRLinkage
                                                                         : llvm::GlobalValue::ExternalLinkage);
}

llvm::Function& import_function(llvm::Module& module, std::string_view symbol, llvm::FunctionType* type) {
  if (symbol.starts_with("llvm.")) return import_intrinsic(module, symbol, type);
  check_symbol(symbol);
  if (llvm::GlobalValue* known = module.getNamedValue(symbol)) {
    auto* function = llvm::dyn_cast<llvm::Function>(known);
    require(function && function->getFunctionType() == type, "the name '{}' is used twice", symbol);
    return *function;
  }
  check_against_library(module.getContext(), symbol, type);
  llvm::Function* function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, symbol, module);
  function->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  return *function;
}

}  // namespace heddle::compiler::spirv
