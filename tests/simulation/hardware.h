// Cores, GPUs and lanes that take virtual time, and touch no data.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "runtime/accelerator.h"
#include "runtime/lanes.h"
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

  // A lane's step "blocks" by moving this on from now.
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
class VirtualGpu final : public runtime::Accelerator {
 public:
  VirtualGpu(Timeline& timeline, const Machine& machine, const Gpu& gpu, Home& home)
      : timeline_(timeline), home_(home), machine_(machine), gpu_(gpu) {}

  void launch(Duration time);

  std::string name() const override { return gpu_.name; }
  std::uint64_t capacity() const override { return gpu_.memory_bytes; }
  bool is_usable() const override { return true; }
  bool can_fetch_from(const Accelerator& /*other*/) const override { return machine_.peer_rate > 0; }
  const runtime::Remote* remote() const override { return gpu_.remote ? &*gpu_.remote : nullptr; }
  std::optional<runtime::DeviceAddress> allocate(std::size_t bytes) override;
  void free(runtime::DeviceAddress address) override { used_bytes_ -= blocks_.extract(address).mapped(); }
  std::unique_ptr<runtime::DeviceKernel> load(const std::string&, const std::string&) override { refuse(); }
  void copy(runtime::DeviceAddress, runtime::DeviceAddress, std::size_t) override { refuse(); }
  void fill(runtime::DeviceAddress, std::size_t, std::span<const std::byte>) override { refuse(); }
  runtime::NativeStream native_stream() override { refuse(); }
  void upload(const std::byte* from, runtime::DeviceAddress to, Ranges ranges) override;
  void download(runtime::DeviceAddress from, std::byte* to, Ranges ranges) override;
  void fetch(Accelerator& other, runtime::DeviceAddress from, runtime::DeviceAddress to, Ranges ranges) override;
  void start_timing() override;
  void mark() override;
  std::optional<Duration> await_mark() override;

 private:
  [[noreturn]] static void refuse() { throw runtime::Declined("a simulated GPU only launches"); }
  void carry(Ranges ranges, double rate, Time& link_free);
  void send(Ranges ranges, int round_trips, Time& senders_link, Time& receivers_link);
  Time give_order();

  Timeline& timeline_;
  Home& home_;
  const Machine& machine_;
  const Gpu& gpu_;
  std::map<runtime::DeviceAddress, std::size_t> blocks_;
  runtime::DeviceAddress next_address_{};
  std::uint64_t used_bytes_ = 0;
  Time queue_free_;
  Time inward_free_;
  Time outward_free_;
  Time timed_from_;
  std::deque<std::pair<Time, Duration>> marks_;
};

std::unique_ptr<runtime::Lanes> virtual_lanes(Timeline& timeline);

// A task's CpuPlan says how long it really takes on one core, and each of its parts needs a core.
std::unique_ptr<runtime::Processor> virtual_cores(Timeline& timeline, runtime::Runtime& runtime, std::uint32_t cores);

}  // namespace heddle::simulation
