// The range of a launch: its checks, and the local size where the program gives none.
//
// That size is fixed before the launch is placed, so it cannot depend on a kernel's registers on some GPU.
#pragma once

#include <cstddef>
#include <optional>

#include "compiler/kernel_info.h"
#include "icd/core/opencl.h"
#include "platform/devices.h"

namespace heddle::icd {

// As clEnqueueNDRangeKernel takes it.
struct NdRange {
  cl_uint dimensions;
  const std::size_t* offset;
  const std::size_t* global;
  const std::size_t* local;
};

// The largest group that suits the kernel on the device. A launch may have any that the device allows.
std::size_t most_items_in_group(const compiler::KernelInfo& kernel, const platform::Device& device);

// The header with its sizes and offsets filled in, or nothing for a valid range that has no work-items.
std::optional<compiler::LaunchHeader> checked_range(const NdRange& range, const compiler::KernelInfo& kernel,
                                                    const platform::Device& device);

// Divides `global`, whose sizes are not zero. Where it can, a group has about 256 work-items, in rows that fill SIMD
// registers and warps.
compiler::Extent choose_local_size(const compiler::Extent& global);

// The same for a device with a GPU: a small range gets smaller groups, so that more of the compute units have one. If
// the groups need not be uniform, and no divisor fills warps, the last ones are left smaller.
compiler::Extent choose_block_size(const compiler::Extent& global, std::uint32_t compute_units, bool must_divide);

}  // namespace heddle::icd
