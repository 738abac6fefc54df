// Lowers a kernel's entry to PTX.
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
