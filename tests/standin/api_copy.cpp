// Entry points that copy and set memory. Each range is checked when the call is made, and again when the work runs.
#include <algorithm>
#include <span>
#include <thread>

#include "tests/standin/driver.h"

using namespace heddle::standin;

namespace {

class Range {
 public:
  static Range on_device(const Memory& memory, CUdeviceptr address, std::size_t bytes) {
    const Range range(memory, address, bytes);
    require(range.region_ && !range.region_->on_host(), CUDA_ERROR_INVALID_VALUE, "{:#x} is not device memory",
            address);
    return range;
  }

  static Range on_host(const Memory& memory, const void* pointer, std::size_t bytes) {
    const Range range(memory, reinterpret_cast<std::uintptr_t>(pointer), bytes);
    require(pointer && (range.pageable() || range.region_->on_host()), CUDA_ERROR_INVALID_VALUE,
            "{} is not host memory", pointer);
    return range;
  }

  bool pageable() const { return !region_; }
  bool on_host() const { return pageable() || region_->on_host(); }
  bool is_registered() const { return region_ && region_->kind == Region::Kind::host_registered; }
  bool overlaps(const Range& other) const {
    return address_ < other.address_ + other.bytes_ && other.address_ < address_ + bytes_;
  }
  void require_owner(const Context& context) const {
    require(region_->owner == context.device, CUDA_ERROR_INVALID_VALUE, "{:#x} is not memory of device {}", address_,
            context.device.index());
  }

  std::span<std::byte> bytes() const {
    if (pageable()) return {reinterpret_cast<std::byte*>(address_), bytes_};
    require(memory_->find(address_) == region_, CUDA_ERROR_ILLEGAL_ADDRESS,
            "{:#x} was freed before the work that uses it ran", address_);
    return {region_->at(address_), bytes_};
  }

 private:
  Range(const Memory& memory, std::uint64_t address, std::size_t bytes)
      : memory_(&memory), region_(memory.find(address)), address_(address), bytes_(bytes) {
    require(!region_ || region_->holds(address, bytes), CUDA_ERROR_INVALID_VALUE,
            "{} bytes at {:#x} pass the end of their allocation", bytes, address);
  }

  const Memory* memory_;
  std::shared_ptr<const Region> region_;
  std::uint64_t address_;
  std::size_t bytes_;
};

enum class Waits { no, yes };

// So many rows of so many bytes, the first at the start of each range.
struct Rows {
  std::size_t bytes;
  std::size_t count = 1;
  std::size_t to_pitch = 0;
  std::size_t from_pitch = 0;
};

void copy(Driver& driver, CUstream handle, Waits waits, const Range& to, const Range& from, Rows rows) {
  ContextStream& stream = driver.current_stream(handle);
  Context& context = stream.context;
  require(rows.count > 1 || !to.overlaps(from), CUDA_ERROR_INVALID_VALUE, "the source and the destination overlap");
  const std::size_t bytes = rows.bytes * rows.count;
  driver.counts[from.on_host() ? "bytes to devices"
                : to.on_host() ? "bytes to the host"
                               : "bytes within devices"] += bytes;
  if (to.is_registered() || from.is_registered()) driver.counts["bytes of registered memory"] += bytes;
  const auto rate = static_cast<double>(driver.settings.devices[context.device.index()].bytes_per_second);
  const Completion copied = context.enqueue(stream, [=] {
    if (rate > 0) std::this_thread::sleep_for(std::chrono::duration<double>(static_cast<double>(bytes) / rate));
    const std::span source = from.bytes();
    const std::span target = to.bytes();
    for (std::size_t row = 0; row < rows.count; ++row)
      std::ranges::copy(source.subspan(row * rows.from_pitch, rows.bytes), &target[row * rows.to_pitch]);
  });
  if (waits == Waits::yes || (driver.settings.pageable_copies_block && (to.pageable() || from.pageable())))
    driver.wait(context, {copied});
}

// The entry point of a copy, whose ends are device addresses or host pointers.
template <class To, class From>
CUresult copy_between(std::string_view name, To to, From from, std::size_t bytes, CUstream stream, Waits waits) {
  return guarded(name, [&](Driver& driver) {
    const auto range = [&]<class End>(End end) {
      if constexpr (std::is_pointer_v<End>)
        return Range::on_host(driver.memory, end, bytes);
      else
        return Range::on_device(driver.memory, end, bytes);
    };
    driver.current_stream(stream);
    if (bytes > 0) copy(driver, stream, waits, range(to), range(from), {bytes});
  });
}

template <class Element>
CUresult set(std::string_view name, CUdeviceptr address, Element value, std::size_t count, CUstream handle) {
  return guarded(name, [&](Driver& driver) {
    ContextStream& stream = driver.current_stream(handle);
    if (count == 0) return;
    require(address % sizeof value == 0 && count <= SIZE_MAX / sizeof value, CUDA_ERROR_INVALID_VALUE,
            "{:#x} is not aligned to its elements, or they are too many", address);
    const Range range = Range::on_device(driver.memory, address, count * sizeof value);
    range.require_owner(stream.context);
    stream.context.enqueue(stream,
                           [=] { std::fill_n(reinterpret_cast<Element*>(range.bytes().data()), count, value); });
  });
}

template <class Box>
CUresult copy_box(std::string_view name, const Box* given, CUstream stream) {
  return guarded(name, [&](Driver& driver) {
    const Box& box = output(given);
    std::size_t origin = box.srcXInBytes | box.srcY | box.dstXInBytes | box.dstY;
    if constexpr (std::is_same_v<Box, CUDA_MEMCPY3D>)
      origin |= (box.Depth - 1) | box.srcZ | box.srcLOD | box.dstZ | box.dstLOD;
    require(origin == 0, CUDA_ERROR_NOT_SUPPORTED, "only one slice, at the origin, is implemented");
    const auto range = [&](CUmemorytype type, const void* host, CUdeviceptr device, std::size_t pitch) {
      require(box.WidthInBytes != 0 && box.Height != 0 && pitch >= box.WidthInBytes && pitch <= INT32_MAX,
              CUDA_ERROR_INVALID_VALUE, "a bad size or pitch");
      require(type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED,
              "the type of memory is not implemented");
      const std::size_t bytes = (box.Height - 1) * pitch + box.WidthInBytes;
      return type == CU_MEMORYTYPE_HOST ? Range::on_host(driver.memory, host, bytes)
                                        : Range::on_device(driver.memory, device, bytes);
    };
    copy(driver, stream, Waits::no, range(box.dstMemoryType, box.dstHost, box.dstDevice, box.dstPitch),
         range(box.srcMemoryType, box.srcHost, box.srcDevice, box.srcPitch),
         {box.WidthInBytes, box.Height, box.dstPitch, box.srcPitch});
  });
}

}  // namespace

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  return copy_between("cuMemcpyHtoD", to, from, bytes, nullptr, Waits::yes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  return copy_between("cuMemcpyDtoH", to, from, bytes, nullptr, Waits::yes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return copy_between("cuMemcpyHtoDAsync", to, from, bytes, stream, Waits::no);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return copy_between("cuMemcpyDtoHAsync", to, from, bytes, stream, Waits::no);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return copy_between("cuMemcpyDtoDAsync", to, from, bytes, stream, Waits::no);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           std::size_t bytes, CUstream stream) {
  return guarded("cuMemcpyPeerAsync", [&](Driver& driver) {
    const auto range = [&](CUdeviceptr address, CUcontext handle) {
      const Context& context = driver.context(handle);
      context.throw_sticky_error();
      Range checked = Range::on_device(driver.memory, address, bytes);
      checked.require_owner(context);
      return checked;
    };
    if (bytes > 0) copy(driver, stream, Waits::no, range(to, to_context), range(from, from_context), {bytes});
  });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* box, CUstream stream) { return copy_box("cuMemcpy2DAsync", box, stream); }

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* box, CUstream stream) { return copy_box("cuMemcpy3DAsync", box, stream); }

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t count, CUstream stream) {
  return set("cuMemsetD8Async", address, value, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr address, unsigned short value, std::size_t count, CUstream stream) {
  return set("cuMemsetD16Async", address, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, std::size_t count, CUstream stream) {
  return set("cuMemsetD32Async", address, value, count, stream);
}
