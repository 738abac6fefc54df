// The CUDA back end as the rest of Heddle sees it. Including this needs no toolkit.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "runtime/backend/accelerator.h"

namespace heddle::cuda {

// Loads and initialises the driver. With no driver, no device or any error, there are no GPUs. A GPU's context is made
// when it is first given work.
std::vector<runtime::Accelerator> find_gpus();

// Once find_gpus has found none: the reason, for a user.
std::string why_no_gpu();

// Has the memory pinned once a GPU transfers it, for as long as the result lives.
class Pinnable;
std::shared_ptr<Pinnable> make_pinnable(std::span<std::byte> memory);

enum class NativeStream : std::uintptr_t {};

// Each GPU's stream is one of these, for a program that has CUDA code of its own.
class SharedStream : public runtime::Stream {
 public:
  // Its CUstream, ready for the calling thread to add operations to.
  virtual NativeStream native() = 0;
  // Lets a thread of the program's make the calls, while the thread that usually does waits for it. The program's
  // thread is left as it was found.
  virtual void call_here(const std::function<void()>& calls) = 0;
  // Whether the program has allocated all these bytes on this GPU.
  virtual bool holds(runtime::DeviceAddress address, std::size_t bytes) = 0;
};

}  // namespace heddle::cuda
