#include "cuda/burst_stream.h"

#include "cuda/sequences.h"
#include "cuda/spare_events.h"
#include "support/attempt.h"

namespace heddle::cuda {
namespace {

using runtime::DeviceAddress;

class GpuBurstStream final : public runtime::BurstStream {
 public:
  GpuBurstStream(std::shared_ptr<Gpu> gpu, runtime::StreamId id, std::shared_ptr<runtime::Stream> plain)
      : gpu_(std::move(gpu)), id_(id), plain_(std::move(plain)) {}

  void begin(std::span<const runtime::DeviceAccess> /*accesses*/) override { context().require_intact(); }

  void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block) override {
    const auto add = [&](const GridLaunch& grid) { sequences().add(Kernels::code_of(kernel), grid, block); };
    Kernels::launch(kernel, block, std::cref(add));
  }

  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    add_plain([&] { plain_->copy(from, to, bytes); });
  }

  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    add_plain([&] { plain_->fill(to, bytes, pattern); });
  }

  void note_replay() override { sequences().note_replay(); }
  void flush() override { sequences().end(); }

  std::unique_ptr<runtime::Event> record() override {
    flush();
    CUevent event = nullptr;
    const bool is_recorded = !attempt([&] {
      event = spares_.take(context());
      context().call_as_guest(&Driver::record_event, event, stream());
    });
    return std::make_unique<BurstEvent>(*this, event, is_recorded, sequences().take_error());
  }

 private:
  class BurstEvent final : public runtime::Event {
   public:
    BurstEvent(GpuBurstStream& owner, CUevent event, bool is_recorded, std::exception_ptr error)
        : owner_(owner), event_(event), is_recorded_(is_recorded), error_(std::move(error)) {}

    std::optional<Duration> wait() override {
      Context& context = owner_.context();
      if (!is_recorded_ || driver()->synchronize_event.pointer(event_) != CUDA_SUCCESS)
        context.call_while_pushed([&] { context.synchronize(owner_.stream()); });
      owner_.spares_.give_back(event_);
      if (error_) std::rethrow_exception(error_);
      return std::nullopt;
    }

    bool has_passed() override { return is_recorded_ && driver()->query_event.pointer(event_) == CUDA_SUCCESS; }

   private:
    GpuBurstStream& owner_;
    CUevent event_;
    bool is_recorded_;
    std::exception_ptr error_;
  };

  Context& context() { return gpu_->session().context; }
  CUstream stream() { return gpu_->session().streams[id_.index()]; }
  Sequences& sequences() { return sequences_ ? *sequences_ : sequences_.emplace(context(), stream()); }

  // A copy or a fill can be made again.
  void add_plain(const std::function<void()>& calls) try {
    flush();
    context().call_while_pushed(calls);
  } catch (const DriverError& error) {
    throw runtime::Declined(error.what());
  }

  const std::shared_ptr<Gpu> gpu_;
  const runtime::StreamId id_;
  const std::shared_ptr<runtime::Stream> plain_;
  std::optional<Sequences> sequences_;
  SpareEvents spares_{CU_EVENT_DISABLE_TIMING};  // The quickest kind: it has no time, and its waiter spins.
};

}  // namespace

std::shared_ptr<runtime::BurstStream> make_burst_stream(std::shared_ptr<Gpu> gpu, runtime::StreamId id,
                                                        std::shared_ptr<runtime::Stream> stream) {
  return std::make_shared<GpuBurstStream>(std::move(gpu), id, std::move(stream));
}

}  // namespace heddle::cuda
