// The function that a CPU worker calls (see CpuRunner): loops over parts, regions and packs.
#pragma once

#include <llvm/IR/Module.h>

#include <vector>

#include "compiler/cpu/frame.h"
#include "compiler/cpu/variant.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

struct PackedRegion {
  llvm::Function* full_pack = nullptr;  // Null where the packing has none.
  llvm::Function* tail = nullptr;
  std::vector<unsigned> successors;
};

struct PackedKernel {
  const KernelInfo& info;
  Specialisation specialisation;
  unsigned lanes = 1;
  std::vector<PackedRegion> regions;
  std::uint64_t carried_bytes = 0;
  Frame frame;
  std::uint64_t sub_group_bytes = 0;  // Of scratch memory, between the local memory and the frames.
  bool rows_share_data = false;       // Then packs run down a band of rows before moving along it.
};

// A part is a work-group; or, if the specialisation is not by group, some packs of a row, whatever the local size.
// Scratch memory holds the local memory, then the frames: one for each pack of a group if there are barriers, or else
// one.
llvm::Function& build_launch_loops(llvm::Module& module, const PackedKernel& kernel);

}  // namespace heddle::compiler
