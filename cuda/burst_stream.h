// A GPU's stream as the program's own threads use it: one call of the driver for a launch, or less.
#pragma once

#include <memory>

#include "cuda/gpu.h"

namespace heddle::cuda {

// `stream` is the same GPU's.
std::shared_ptr<runtime::BurstStream> make_burst_stream(std::shared_ptr<Gpu> gpu,
                                                        std::shared_ptr<runtime::Stream> stream);

}  // namespace heddle::cuda
