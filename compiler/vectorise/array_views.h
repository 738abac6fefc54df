// Accesses through a view of an array, whose strides are data: `p[i * strides[0]]`, as in the kernels of dpnp and its
// kin. The last stride is mostly 1, or 0 where a value is broadcast, so each pack tests for those before it gathers.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// Whether a load or store of one scalar is such an access.
bool is_through_view(const llvm::Instruction& access, const Divergence& divergence);

// For one that is. `otherwise` builds the access for a pack whose lanes lie in any other way, or are not all active.
Components access_view(Pack& pack, llvm::Instruction& access, llvm::function_ref<Components()> otherwise);

}  // namespace heddle::compiler
