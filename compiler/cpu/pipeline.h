// The passes that take a kernel from the linked program to code for the CPU.
//
// The work-item is specialised on what the launch fixes, and optimised. Its vector types are broken into scalars, its
// private arrays move to the pack's frame, and it is split at its barriers into regions. Each region is then widened
// (see vectorise/), and put in loops over packs, rows and groups.
//
// The work-item stays scalar if it may wait for another, if gathers would outweigh its arithmetic, or if its own vector
// types fill the registers already. Processors other than x86 get 128-bit vectors, and have not been tried.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>

#include "compiler/compiler.h"
#include "compiler/cpu/target.h"
#include "compiler/cpu/tuning_hints.h"
#include "compiler/cpu/variant.h"
#include "compiler/ir/dump.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

// A kernel's work-item, specialised and optimised, from which code of any width can be made.
struct PreparedKernel {
  Specialisation specialisation;
  std::unique_ptr<llvm::Module> scalar;
  std::unique_ptr<llvm::Module> to_widen;  // With vector types broken into scalars.
  TuningHints hints;
  std::string width_reason;
};

// `alone` is from LinkedProgram::kernel.
PreparedKernel prepare_kernel(const llvm::Module& alone, const KernelInfo& kernel, const Specialisation& specialisation,
                              const CpuTarget& target, const Configuration& configuration, Dump& dump);

// The scratch memory that frames take, after the local memory.
struct FrameNeeds {
  std::uint64_t fixed_bytes = 0;
  std::uint64_t bytes_per_pack = 0;  // Of a work-group.
};

struct LaunchModule {
  std::unique_ptr<llvm::Module> module;
  llvm::Function* entry = nullptr;  // With the parameters of CpuRunner::run.
  FrameNeeds frames;
};

LaunchModule build_launch(const PreparedKernel& prepared, const KernelInfo& kernel, const Packing& packing,
                          const CpuTarget& target, Dump& dump);

}  // namespace heddle::compiler
