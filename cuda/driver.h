// NVIDIA's driver, loaded at run time: one table of its functions.
#pragma once

#include <stdexcept>

#include "cuda/api.h"

namespace heddle::cuda {

template <class Pointer>
struct Function {
  const char* name;
  Pointer pointer = nullptr;
};

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define HEDDLE_DECLARE(member, function, version, ...) Function<CUresult (*)(__VA_ARGS__)> member{#function};
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_DECLARE)
#undef HEDDLE_DECLARE
};

// Null if there is no driver for CUDA 12.0 or later. It is never unloaded.
const Driver* driver();

class DriverError : public std::runtime_error {
 public:
  DriverError(const char* function, CUresult result);

  CUresult result() const { return result_; }
  // Whether the code alone says that every later call on the context will fail too.
  bool is_sticky() const;

 private:
  CUresult result_;
};

// Calls a function of the driver, such as &Driver::init. Throws DriverError.
template <class Pointer, class... Arguments>
void call(Function<Pointer> Driver::* member, Arguments... arguments) {
  const Function<Pointer>& function = driver()->*member;
  if (const CUresult result = function.pointer(arguments...); result != CUDA_SUCCESS)
    throw DriverError(function.name, result);
}

int device_attribute(CUdevice device, Enumerator attribute);

}  // namespace heddle::cuda
