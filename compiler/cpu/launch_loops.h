// The function that a CPU worker calls (see CpuRunner): loops over parts, regions and packs.
#pragma once

#include <llvm/IR/Module.h>

#include <vector>

#include "compiler/cpu/frame.h"
#include "compiler/cpu/variant.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

inline constexpr llvm::StringLiteral parts_name = "parts";  // The function that the packs are inlined into.

struct PackFunctions {
  llvm::Function* full_pack = nullptr;  // Null where the packing has none.
  llvm::Function* tail = nullptr;
  bool is_tiny = false;

  explicit operator bool() const { return full_pack || tail; }
};

struct PackedRegion {  // It has the functions for one row at a time, for several, or both.
  PackFunctions one_row;
  PackFunctions jammed;
  std::vector<unsigned> successors;
  bool hoists = true;  // Whether what all its packs compute alike is moved out of the loops over them.
};

struct PackedKernel {
  const KernelInfo& info;
  Specialisation specialisation;
  VectorShape shape;
  std::vector<PackedRegion> regions;
  std::uint64_t carried_bytes = 0;
  Frame frame;
  llvm::Function* active_range = nullptr;  // See make_active_range.
  bool rows_share_data = false;            // Then packs run down a band of rows before moving along it.
};

// A part is a work-group; or, if the specialisation is not by group, some packs of a row, whatever the local size.
// Scratch memory holds the local memory, then the frames, each between margins: one for each pack of a group if there
// are barriers, or else one for each row that runs at once.
llvm::Function& build_launch_loops(llvm::Module& module, const PackedKernel& kernel);

}  // namespace heddle::compiler
