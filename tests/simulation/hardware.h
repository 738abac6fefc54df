// Cores, GPUs and threads that take virtual time, and touch no data.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "runtime/backend/accelerator.h"
#include "runtime/execute/executor.h"
#include "runtime/runtime.h"
#include "tests/simulation/description.h"

namespace heddle::simulation {

using Time = Clock::time_point;

// Events in order of time, all on the calling thread.
class Timeline {
 public:
  Time now() const { return now_; }
  void at(Time time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  void run_next();  // Throws if there is none, since whoever waits would hang.
  void run_until(Time time);

  // An executor's step "blocks" by moving this on from now.
  Time blocked_until;

 private:
  Time now_;
  std::multimap<Time, std::function<void()>> events_;
};

// What the other hosts share: the one process that gives them orders, and its host's link.
struct Home {
  Time free;
  Time inward_free;
  Time outward_free;
};

// Or another host's CPU, which then runs one task at a time on all its cores.
class VirtualGpu final : public runtime::DeviceMemory, public runtime::Stream {
 public:
  using DeviceAddress = runtime::DeviceAddress;

  static runtime::Accelerator make(Timeline& timeline, const Machine& machine, const Gpu& gpu, Home& home);

  VirtualGpu(Timeline& timeline, const Machine& machine, const Gpu& gpu, Home& home)
      : timeline_(timeline), home_(home), machine_(machine), gpu_(gpu) {}

  std::uint64_t capacity() const override { return gpu_.memory_bytes; }
  bool is_usable() const override { return true; }
  bool can_fetch_from(const DeviceMemory& /*other*/) const override { return machine_.peer_rate > 0; }
  std::optional<DeviceAddress> allocate(std::size_t bytes) override;
  void free(DeviceAddress address) override { used_bytes_ -= blocks_.extract(address).mapped(); }
  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override;
  void download(DeviceAddress from, std::byte* to, Ranges ranges) override;
  void fetch(DeviceMemory& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override;

  void begin(std::span<const runtime::DeviceAccess> accesses) override;
  // The kernel is a VirtualKernel.
  void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block) override;
  void copy(DeviceAddress /*from*/, DeviceAddress /*to*/, std::size_t bytes) override { stream_through(2 * bytes); }
  void fill(DeviceAddress /*to*/, std::size_t bytes, std::span<const std::byte> /*pattern*/) override {
    stream_through(bytes);
  }
  std::unique_ptr<runtime::Event> record() override;

 private:
  const std::optional<mpi::Link>& remote() const { return gpu_.remote; }
  void run_for(Duration time);
  void stream_through(std::size_t bytes) { run_for(nanoseconds(static_cast<double>(bytes) / gpu_.memory_rate)); }
  void carry(Ranges ranges, double rate, Time& link_free);
  void send(Ranges ranges, int round_trips, Time& senders_link, Time& receivers_link);
  Time give_order();

  Timeline& timeline_;
  Home& home_;
  const Machine& machine_;
  const Gpu& gpu_;
  std::map<DeviceAddress, std::size_t> blocks_;
  DeviceAddress next_address_{};
  std::uint64_t used_bytes_ = 0;
  Time queue_free_;
  Time inward_free_;
  Time outward_free_;
  Time timed_from_;
};

struct VirtualKernel final : runtime::DeviceKernel {
  explicit VirtualKernel(Duration time) : time(time) {}
  void check(std::span<const std::byte> /*block*/) const override {}

  const Duration time;
};

std::unique_ptr<runtime::Executor> virtual_executor(Timeline& timeline);

// A task's CpuPlan says how long it really takes on one core, and each of its parts needs a core.
std::unique_ptr<runtime::Processor> virtual_cores(Timeline& timeline, runtime::CpuListener& listener,
                                                  std::uint32_t cores);

}  // namespace heddle::simulation
