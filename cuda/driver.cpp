#include "cuda/driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "support/log.h"

namespace heddle::cuda {
namespace {

constexpr int api_version = 12000;

const Driver* load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) return nullptr;
  const auto find = reinterpret_cast<GetProcAddress>(dlsym(library, "cuGetProcAddress_v2"));
  if (!find) {
    warn("the CUDA driver is older than 12.0, so no GPU is used");
    return nullptr;
  }

  Driver table;
  const char* missing = nullptr;
  const auto resolve = [&]<class Pointer>(Function<Pointer>& function) {
    void* address = nullptr;  // May stay null on success.
    if (find(function.name, &address, api_version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) != CUDA_SUCCESS ||
        !address)
      missing = function.name;
    function.pointer = reinterpret_cast<Pointer>(address);
  };
#define HEDDLE_RESOLVE(member, function, version, ...) resolve(table.member);
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_RESOLVE)
#undef HEDDLE_RESOLVE
  if (!missing) return new Driver(table);
  warn(fmt::format("the CUDA driver does not give {}, so no GPU is used", missing));
  return nullptr;
}

std::string describe(const char* function, CUresult result) {
  const char* name = nullptr;
  driver()->error_name.pointer(result, &name);
  return fmt::format("{} gave {} ({})", function, name ? name : "an error", static_cast<int>(result));
}

}  // namespace

const Driver* driver() {
  static const Driver* const loaded = load_driver();
  return loaded;
}

DriverError::DriverError(const char* function, CUresult result)
    : std::runtime_error(describe(function, result)), result_(result) {}

bool DriverError::is_sticky() const {
  switch (result_) {
    case CUDA_ERROR_NOT_INITIALIZED:  // As in a forked child.
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_LAUNCH_FAILED: return true;
    default: return false;
  }
}

int device_attribute(CUdevice device, Enumerator attribute) {
  int value = 0;
  call(&Driver::device_attribute, &value, attribute, device);
  return value;
}

}  // namespace heddle::cuda
