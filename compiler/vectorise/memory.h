// Loads, stores and atomics of a pack.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// Whether a load or store through an address of this shape can be one access to a block of memory.
bool is_block_access(const llvm::Instruction& access, const Shape& address);

// Loads a vector element by element: a broadcast from memory is free, and one from a register is not.
llvm::Value* load_uniform(Pack& pack, llvm::LoadInst& load);

// For instructions that are not uniform.
Components widen_load(Pack& pack, llvm::LoadInst& load);
void widen_store(Pack& pack, llvm::StoreInst& store);
Components widen_atomic(Pack& pack, llvm::AtomicRMWInst& atomic);

}  // namespace heddle::compiler
