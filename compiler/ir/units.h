// Units of portable IR: reading, writing and linking them.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <span>

#include "compiler/compiler.h"

namespace heddle::compiler {

Unit write_unit(const llvm::Module& module);

// These throw Error, whose text is for the build log.
std::unique_ptr<llvm::Module> read_unit(llvm::LLVMContext& context, const Unit& unit);
Unit link_units(std::span<const Unit> units);

}  // namespace heddle::compiler
