// Lowers a kernel's entry to PTX.
//
// - `constant` arguments are in global memory, since the constant cache would cost a copy at each launch.
// - So are images, which are filtered by arithmetic: texture units weigh pixels with only 8 bits.
// - Local variables and arguments are offsets in one .extern .shared array.
// - reqd_work_group_size becomes .reqntid, or .maxntid if groups may be non-uniform.
// - The plain variant (see PtxVariant) computes ids in 32 bits, reads what the kernel does not write with ld.global.nc,
//   and joins neighbouring accesses into vectors. The general one serves every other launch.
#pragma once

#include <llvm/IR/Module.h>

#include <optional>

#include "compiler/compiler.h"
#include "compiler/ir/dump.h"
#include "compiler/ir/gpu_options.h"

namespace heddle::compiler {

// `entry` is as make_entry leaves it, in a module linked for Target::gpu, which this call uses up. Gives nothing if
// the kernel needs what a GPU cannot do.
std::optional<PtxCode> emit_ptx(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant,
                                const GpuOptions& options, Dump& dump);

}  // namespace heddle::compiler
