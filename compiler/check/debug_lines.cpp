#include "compiler/check/debug_lines.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/frontend/options.h"

namespace heddle::compiler::checking {

void drop_unwanted_lines(llvm::Module& module) {
  const auto units = module.debug_compile_units();
  const auto wants_them = [](const llvm::DICompileUnit* unit) { return unit->getFlags() == debug_option; };
  if (!units.empty() && llvm::none_of(units, wants_them)) llvm::StripDebugInfo(module);
}

void describe_new_functions(llvm::Module& module, llvm::StringRef kernel) {
  if (module.debug_compile_units().empty()) return;
  llvm::DICompileUnit* unit = *module.debug_compile_units_begin();
  llvm::DIBuilder builder(module, false, unit);
  for (llvm::Function& function : module) {
    if (function.hasLocalLinkage()) function.setName(kernel.str() + "." + function.getName().str());
    if (function.isDeclaration() || function.getSubprogram()) continue;
    llvm::DISubprogram* description = builder.createFunction(
        unit->getFile(), function.getName(), "", unit->getFile(), 0,
        builder.createSubroutineType(builder.getOrCreateTypeArray({})), 0, llvm::DINode::FlagArtificial,
        llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized);
    function.setSubprogram(description);
    function.setUWTableKind(llvm::UWTableKind::Async);  // For a backtrace.
    llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> copies;
    llvm::DILocation* call = llvm::DILocation::getDistinct(module.getContext(), 0, 0, description);
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (const llvm::DebugLoc place = instruction.getDebugLoc())
        instruction.setDebugLoc(
            llvm::DILocation::get(module.getContext(), place.getLine(), place.getCol(), place.getScope(),
                                  llvm::DebugLoc::appendInlinedAt(place, call, module.getContext(), copies)));
  }
}

}  // namespace heddle::compiler::checking
