// A GPU's stream as the program's own threads use it: one call of the driver for a launch, or less.
#pragma once

#include <memory>

#include "cuda/gpu.h"

namespace heddle::cuda {

// `stream` is the same one, as the runtime's own thread uses it.
std::shared_ptr<runtime::BurstStream> make_burst_stream(std::shared_ptr<Gpu> gpu, runtime::StreamId id,
                                                        std::shared_ptr<runtime::Stream> stream);

}  // namespace heddle::cuda
