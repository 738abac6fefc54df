// A GPU's stream, and the events that tell when its work has run and how long that took.
#pragma once

#include <memory>

#include "cuda/gpu.h"
#include "cuda/gpus.h"

namespace heddle::cuda {

std::shared_ptr<SharedStream> make_stream(std::shared_ptr<Gpu> gpu, runtime::StreamId id);

}  // namespace heddle::cuda
