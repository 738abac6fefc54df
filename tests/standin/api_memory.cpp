// Entry points that allocate, pin and free memory. Freeing does not wait for work that uses the memory, as the real
// driver does not promise to: that work then faults.
#include "tests/standin/driver.h"

using namespace heddle::standin;

namespace {

CUresult allocate_host(std::string_view name, void** pointer, std::size_t bytes, unsigned flags) {
  return guarded(name, [&](Driver& driver) {
    constexpr unsigned known = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    require(pointer && bytes > 0 && (flags & ~known) == 0, CUDA_ERROR_INVALID_VALUE, "bad pointer, size or flags");
    *pointer = driver.memory.allocate(Region::Kind::host_allocated, driver.current().device, bytes)->bytes;
  });
}

CUresult release(std::string_view name, Region::Kind kind, std::uint64_t address) {
  return guarded(name, [&](Driver& driver) {
    driver.current();
    driver.memory.release(kind, address);
  });
}

}  // namespace

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return guarded("cuMemGetInfo", [&](Driver& driver) {
    output(free) = driver.memory.free_bytes(driver.current().device);
    output(total) = driver.settings.devices[driver.current().device.index()].memory_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return guarded("cuMemAlloc", [&](Driver& driver) {
    require(address && bytes > 0, CUDA_ERROR_INVALID_VALUE, "bad pointer or size");
    *address = driver.memory.allocate(Region::Kind::device, driver.current().device, bytes)->address;
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* bytes, CUdeviceptr address) {
  return guarded("cuMemGetAddressRange", [&](Driver& driver) {
    driver.current();
    const auto region = driver.memory.find(address);
    require(region && !region->on_host() && region->holds(address, 1), CUDA_ERROR_NOT_FOUND,
            "{:#x} is in no allocation", address);
    if (base) *base = region->address;
    if (bytes) *bytes = region->size;
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return guarded("cuPointerGetAttribute", [&](Driver& driver) {
    const auto region = driver.memory.find(address);
    require(region && region->holds(address, 1), CUDA_ERROR_INVALID_VALUE, "{:#x} is in no allocation", address);
    const bool is_type = attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    require(is_type || attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CUDA_ERROR_NOT_SUPPORTED,
            "the attribute is not implemented");
    const unsigned type = region->on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    output(static_cast<unsigned*>(value)) = is_type ? type : region->owner.index();
  });
}

CUresult cuMemFree(CUdeviceptr address) { return release("cuMemFree", Region::Kind::device, address); }

CUresult cuMemAllocHost(void** pointer, std::size_t bytes) {
  return allocate_host("cuMemAllocHost", pointer, bytes, 0);
}

CUresult cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned flags) {
  return allocate_host("cuMemHostAlloc", pointer, bytes, flags);
}

CUresult cuMemFreeHost(void* pointer) {
  return release("cuMemFreeHost", Region::Kind::host_allocated, reinterpret_cast<std::uintptr_t>(pointer));
}

CUresult cuMemHostRegister(void* pointer, std::size_t bytes, unsigned flags) {
  return guarded("cuMemHostRegister", [&](Driver& driver) {
    constexpr unsigned known = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    require(pointer && bytes > 0 && (flags & ~known) == 0, CUDA_ERROR_INVALID_VALUE, "bad pointer, size or flags");
    driver.memory.register_host(driver.current().device, static_cast<std::byte*>(pointer), bytes);
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return release("cuMemHostUnregister", Region::Kind::host_registered, reinterpret_cast<std::uintptr_t>(pointer));
}
