#include "worker/cpu_device.h"

#include <cstring>
#include <map>
#include <mutex>

#include "commands/launch_builder.h"
#include "commands/memory_work.h"
#include "cpu/pool.h"

namespace heddle::worker {
namespace {

using runtime::DeviceAddress;
using runtime::Location;

std::byte* bytes_at(DeviceAddress address) { return reinterpret_cast<std::byte*>(address); }

class CpuMemory final : public runtime::DeviceMemory {
 public:
  explicit CpuMemory(std::uint64_t capacity) : capacity_(capacity) {}

  std::uint64_t capacity() const override { return capacity_; }
  bool is_usable() const override { return true; }
  bool can_fetch_from(const DeviceMemory& /*other*/) const override { return true; }

  std::optional<DeviceAddress> allocate(std::size_t bytes) override try {
    const std::scoped_lock lock(mutex_);
    if (used_bytes_ + bytes > capacity_) return std::nullopt;
    runtime::HostBlock block(bytes);
    const DeviceAddress address{reinterpret_cast<std::uintptr_t>(block.data())};
    blocks_.emplace(address, std::move(block));
    used_bytes_ += bytes;
    return address;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }

  void free(DeviceAddress address) override {
    const std::scoped_lock lock(mutex_);
    used_bytes_ -= blocks_.extract(address).mapped().size();
  }

  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override {
    for (const Range range : ranges) std::memcpy(bytes_at(to + range.begin), from + range.begin, range.size());
  }

  void download(DeviceAddress from, std::byte* to, Ranges ranges) override {
    for (const Range range : ranges) std::memcpy(to + range.begin, bytes_at(from + range.begin), range.size());
  }

  void fetch(DeviceMemory& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    for (const Range range : ranges) other.download(from + range.begin, {bytes_at(to + range.begin), range.size()});
  }

 private:
  const std::uint64_t capacity_;
  std::mutex mutex_;  // Guards the rest.
  std::map<DeviceAddress, runtime::HostBlock> blocks_;
  std::uint64_t used_bytes_ = 0;
};

// Machine code is made at each launch that needs it.
struct CpuKernel final : runtime::DeviceKernel {
  CpuKernel(Ref<commands::Program> program, compiler::KernelId id) : program(std::move(program)), id(id) {}
  void check(std::span<const std::byte> /*launch_block*/) const override {}

  const Ref<commands::Program> program;
  const compiler::KernelId id;
};

class CpuLoader final : public runtime::CodeLoader {
 public:
  explicit CpuLoader(std::uint32_t cores) : target_{.cores = cores} {}

  std::unique_ptr<runtime::DeviceKernel> load(const runtime::KernelSource& source) override {
    return std::make_unique<CpuKernel>(make_ref<commands::Program>(source.executable, target_), source.kernel);
  }

 private:
  const commands::Target target_;
};

class CpuStream final : public runtime::Stream {
 public:
  explicit CpuStream(const cpu::Topology& topology)
      : runtime_(
            {[&topology](runtime::CpuListener& listener) { return std::make_unique<cpu::Pool>(listener, topology); }}),
        queue_(make_ref<runtime::Queue>(runtime::WorkerSet{runtime::only(runtime::host_node), {0, topology.cores}},
                                        runtime::QueueOptions{})) {}

  void begin(std::span<const runtime::DeviceAccess> accesses) override {
    accesses_.clear();
    for (const auto& [addresses, writes] : accesses)
      accesses_.emplace_back(runtime::Slice{Location(bytes_at(DeviceAddress{addresses.begin})), addresses.size()},
                             writes ? runtime::Mode::update : runtime::Mode::read);
  }

  void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block) override {
    const auto& own = static_cast<CpuKernel&>(kernel);
    submit(commands::LaunchBuilder(*own.program, own.id, block).build_as_given(accesses_));
  }

  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    submit(commands::copy(Location(bytes_at(from)), Location(bytes_at(to)), bytes));
  }

  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    submit(commands::fill({Location(bytes_at(to)), bytes}, pattern));
  }

  std::unique_ptr<runtime::Event> record() override {
    return std::make_unique<Event>(runtime_, std::exchange(tasks_, {}));
  }

 private:
  using Tasks = std::vector<Ref<runtime::Task>>;

  class Event final : public runtime::Event {
   public:
    Event(runtime::Runtime& runtime, Tasks tasks) : runtime_(runtime), tasks_(std::move(tasks)) {}

    std::optional<Duration> wait() override {
      if (!tasks_.empty()) runtime_.wait(*tasks_.back());
      Duration one_core_time{};
      for (const Ref<runtime::Task>& task : tasks_) {
        if (task->state() == runtime::State::failed) throw std::runtime_error(task->failure().message);
        one_core_time += task->job().cpu_time;
      }
      return one_core_time;
    }

   private:
    runtime::Runtime& runtime_;
    const Tasks tasks_;
  };

  void submit(runtime::WorkPtr work) { tasks_.push_back(runtime_.submit(*queue_, std::move(work))); }

  runtime::Runtime runtime_;
  const Ref<runtime::Queue> queue_;
  std::vector<runtime::Access> accesses_;
  Tasks tasks_;  // Since the last event.
};

}  // namespace

runtime::Accelerator cpu_device(const cpu::Topology& topology, std::uint64_t capacity) {
  return {{.name = "cpu",
           .model = topology.model,
           .is_cpu = true,
           .compute_units = topology.cores,
           .clock_mhz = topology.clock_mhz},
          std::make_shared<CpuMemory>(capacity),
          std::make_shared<CpuStream>(topology),
          std::make_shared<CpuLoader>(topology.cores)};
}

}  // namespace heddle::worker
