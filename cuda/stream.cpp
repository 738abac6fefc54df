#include "cuda/stream.h"

#include <cstring>
#include <utility>

#include "cuda/spare_events.h"
#include "support/attempt.h"

namespace heddle::cuda {
namespace {

using runtime::DeviceAddress;

// An event that cannot be recorded costs a time or a wait, and fails no task.
class GpuStream final : public SharedStream {
 public:
  GpuStream(std::shared_ptr<Gpu> gpu, runtime::StreamId id) : gpu_(std::move(gpu)), id_(id) {}

  void begin(std::span<const runtime::DeviceAccess> /*accesses*/) override {
    context().require_intact();
    start_ = record_event();
  }

  void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block) override {
    Kernels::launch(kernel, block, [&](const GridLaunch& grid) { grid.issue(context(), stream(), block.data()); });
  }

  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    context().call(&Driver::copy_on_device, pointer(to), pointer(from), bytes, stream());
  }

  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    const bool is_words = pattern.size() % sizeof(unsigned) == 0 && pointer(to) % sizeof(unsigned) == 0;
    const std::size_t unit = is_words ? sizeof(unsigned) : 1;
    const auto set = [&](std::size_t offset, std::size_t count) {
      unsigned value = 0;
      std::memcpy(&value, pattern.data() + offset, unit);
      if (is_words)
        context().call(&Driver::set_words, pointer(to + offset), value, count, stream());
      else
        context().call(&Driver::set_bytes, pointer(to + offset), static_cast<unsigned char>(value), count, stream());
    };
    if (pattern.size() == unit) return set(0, bytes / unit);
    for (std::size_t offset = 0; offset < pattern.size(); offset += unit) set(offset, 1);
    for (std::size_t done = pattern.size(); done < bytes; done *= 2) copy(to, to + done, std::min(done, bytes - done));
  }

  std::unique_ptr<runtime::Event> record() override {
    CUevent start = std::exchange(start_, nullptr);
    if (!start) context().require_intact();
    CUevent end = record_event();
    if (!end) context().synchronize(stream());
    return std::make_unique<TimedEvent>(*this, start, end);
  }

  NativeStream native() override {
    context().make_current();
    Context::doubt_current();
    return NativeStream{reinterpret_cast<std::uintptr_t>(stream())};
  }

  void call_here(const std::function<void()>& calls) override { context().call_while_pushed(calls); }

  // Pinned host memory and other GPUs' memory have address ranges too.
  bool holds(DeviceAddress address, std::size_t bytes) override try {
    unsigned type = 0;
    int ordinal = -1;
    context().call(&Driver::pointer_attribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer(address));
    context().call(&Driver::pointer_attribute, &ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer(address));
    if (type != CU_MEMORYTYPE_DEVICE || ordinal != gpu_->ordinal) return false;
    CUdeviceptr base = 0;
    std::size_t size = 0;
    context().call(&Driver::address_range, &base, &size, pointer(address));
    return bytes <= size - (pointer(address) - base);
  } catch (const DriverError& error) {
    if (error.result() != CUDA_ERROR_INVALID_VALUE) throw;
    return false;  // The driver does not know the address.
  }

 private:
  class TimedEvent final : public runtime::Event {
   public:
    // With no `end`, it has been reached.
    TimedEvent(GpuStream& owner, CUevent start, CUevent end) : owner_(owner), start_(start), end_(end) {}

    std::optional<Duration> wait() override {
      if (end_) owner_.context().await(end_, owner_.stream());
      float milliseconds = 0;
      const bool is_timed =
          start_ && end_ && !attempt([&] { owner_.context().call(&Driver::event_time, &milliseconds, start_, end_); });
      for (CUevent event : {start_, end_}) owner_.spares_.give_back(event);
      if (!is_timed) return std::nullopt;
      return std::chrono::duration_cast<Duration>(std::chrono::duration<float, std::milli>(milliseconds));
    }

   private:
    GpuStream& owner_;
    CUevent start_;
    CUevent end_;
  };

  Context& context() { return gpu_->session().context; }
  CUstream stream() { return gpu_->session().streams[id_.index()]; }

  // Null if the driver refuses.
  CUevent record_event() {
    Context& own = context();
    CUevent event = nullptr;
    try {
      event = spares_.take(own);
      own.call(&Driver::record_event, event, stream());
      return event;
    } catch (const DriverError&) {
      spares_.give_back(event);
      return nullptr;
    }
  }

  const std::shared_ptr<Gpu> gpu_;
  const runtime::StreamId id_;
  CUevent start_ = nullptr;
  SpareEvents spares_{CU_EVENT_BLOCKING_SYNC};
};

}  // namespace

std::shared_ptr<SharedStream> make_stream(std::shared_ptr<Gpu> gpu, runtime::StreamId id) {
  return std::make_shared<GpuStream>(std::move(gpu), id);
}

}  // namespace heddle::cuda
