// Which variant of a kernel's code suits a launch, and how the launch then divides into parts.
#pragma once

#include <cstring>

#include "compiler/cpu/tuning_hints.h"
#include "compiler/cpu/variant.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

inline LaunchHeader header_of(const std::byte* block) {
  LaunchHeader launch;
  std::memcpy(&launch, block, sizeof launch);
  return launch;
}

Specialisation specialise(const KernelInfo& kernel, const LaunchHeader& launch);

// What is guessed of a first launch: that it is large, of round sizes, and has a buffer for each argument.
LaunchHeader typical_launch(const KernelInfo& kernel);

Packing pack(const LaunchHeader& launch, const Specialisation& specialisation, const TuningHints& hints,
             VectorShape best);
// The same where each pack must be a sub-group of that size.
Packing pack_sub_groups(const LaunchHeader& launch, const Specialisation& specialisation, unsigned size);

// The packs in a work-group or, if the specialisation is not by group, in the launch.
std::uint64_t count_packs(const LaunchHeader& launch, const Specialisation& specialisation, unsigned lanes);

// As Executable::cpu_grain.
Extent grain(const KernelInfo& kernel, const LaunchHeader& launch);

}  // namespace heddle::compiler
