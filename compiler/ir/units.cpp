#include "compiler/ir/units.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Linker/Linker.h>

#include "compiler/ir/context.h"

namespace heddle::compiler {

Unit write_unit(const llvm::Module& module) {
  Unit unit;
  llvm::raw_string_ostream stream(unit.bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return unit;
}

std::unique_ptr<llvm::Module> read_unit(llvm::LLVMContext& context, const Unit& unit) {
  return checked(llvm::parseBitcodeFile({unit.bitcode, "program"}, context));
}

Unit link_units(std::span<const Unit> units) {
  Context context;
  llvm::Module linked("program", context.llvm());
  llvm::Linker linker(linked);
  for (const Unit& unit : units) {
    std::unique_ptr<llvm::Module> module = read_unit(context.llvm(), unit);
    // An inline function in a shared header is defined by every unit that includes it.
    for (llvm::Function& function : *module)
      if (function.hasExactDefinition() && function.hasExternalLinkage() &&
          function.hasFnAttribute(llvm::Attribute::InlineHint) && linked.getFunction(function.getName()) &&
          !linked.getFunction(function.getName())->isDeclaration())
        function.setLinkage(llvm::GlobalValue::WeakAnyLinkage);
    if (linker.linkInModule(std::move(module))) break;
  }
  context.throw_if_failed();
  return write_unit(linked);
}

}  // namespace heddle::compiler
