// The scalar code that follows a strided value: its first lane, and whether a likely stride holds.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// Fills in `first` and `holds` of a strided instruction, whose components are already built.
void follow_stride(Pack& pack, llvm::Instruction& instruction, PackValue& value);

// Whether a condition is true in all the active lanes. It may also say no when that is true of them but not of the
// idle.
llvm::Value* holds_in_all_lanes(Pack& pack, llvm::Value* condition);

}  // namespace heddle::compiler
