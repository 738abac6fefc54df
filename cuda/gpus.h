// The CUDA back end as the rest of Heddle sees it. Including this needs no toolkit.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/accelerator.h"

namespace heddle::cuda {

struct GpuDescription {
  int ordinal = 0;
  std::string name;
  std::string bus_id;
  std::vector<int> peers;  // The ordinals of the GPUs whose memory it can reach.
  std::uint32_t multiprocessors = 0;
  std::uint32_t clock_mhz = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t cache_bytes = 0;
};

// Loads and initialises the driver. With no driver, no device or any error, there are no GPUs.
std::vector<GpuDescription> find_gpus();

// Once find_gpus has found none: the reason, for a user.
std::string why_no_gpu();

// Its context is made when it is first given work. Its kernels are PTX, whose parameters are a launch block.
std::unique_ptr<runtime::Accelerator> open_gpu(const GpuDescription& description);

}  // namespace heddle::cuda
