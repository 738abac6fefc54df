#include "worker/cpu_device.h"

#include <cstring>

#include "cpu/pool.h"
#include "machine/launch_cut.h"
#include "machine/memory_work.h"
#include "runtime/timings.h"

namespace heddle::worker {
namespace {

using runtime::DeviceAddress;
using runtime::Location;

std::byte* bytes_at(DeviceAddress address) { return reinterpret_cast<std::byte*>(address); }

struct LoadedKernel {
  std::shared_ptr<compiler::Executable> program;
  compiler::KernelId id;
  runtime::Timings timings{{runtime::KindId{}}};  // Only to pace the cores.
};

// The work-groups that a launch block asks for: all, or some slabs along one dimension.
class LaunchWork final : public runtime::Work {
 public:
  LaunchWork(std::shared_ptr<LoadedKernel> kernel, std::span<const std::byte> block, std::shared_ptr<Duration> time)
      : kernel_(std::move(kernel)), block_(block.size()), time_(std::move(time)) {
    std::ranges::copy(block, block_.data());
    const auto& launch = *reinterpret_cast<compiler::LaunchHeader*>(block_.data());
    code_ = kernel_->program->cpu_code(kernel_->id, {block_.data(), block_.size()});
    size_.amount = machine::count_items(launch, {launch.first_group, launch.end_group});
    for (std::size_t d = 0; d < launch.group_count.size(); ++d)
      if (const Range groups{launch.first_group[d], launch.end_group[d]}; groups.size() != launch.group_count[d])
        piece_.emplace(launch, code_, machine::Cut{d, 1, launch.group_count[d]}, groups);
  }

  std::optional<Duration> expected_on(runtime::NodeId node) const override {
    return kernel_->timings.expected(node, size_);
  }
  runtime::CpuPlan plan_for_cpu() override {
    return {piece_ ? piece_->count() : code_.parts, code_.scratch_bytes, expected_on(runtime::host_node)};
  }
  void run_parts(std::uint64_t first, std::uint64_t end, std::byte* scratch) override {
    const auto run = [&](std::uint64_t from, std::uint64_t to) { code_.entry(block_.data(), scratch, from, to); };
    piece_ ? piece_->for_each_run({first, end}, run) : run(first, end);
  }
  void finish_on_cpu(Duration one_core_time) override {
    kernel_->timings.observe(runtime::host_node, size_, one_core_time);
    *time_ = one_core_time;
  }

 private:
  std::shared_ptr<LoadedKernel> kernel_;
  runtime::HostBlock block_;
  std::shared_ptr<Duration> time_;
  compiler::CpuCode code_;
  runtime::Size size_;
  std::optional<machine::SlabParts> piece_;
};

}  // namespace

class CpuDevice::Kernel final : public runtime::DeviceKernel {
 public:
  Kernel(CpuDevice& device, std::shared_ptr<LoadedKernel> kernel) : device_(device), kernel_(std::move(kernel)) {}

  void check(std::span<const std::byte> /*block*/) const override {}
  void launch(std::span<std::byte> block) override {
    auto work = std::make_unique<LaunchWork>(kernel_, block, device_.batch_.one_core_time);
    for (const auto& [addresses, writes] : device_.accesses_)
      work->add_access({Location(bytes_at(DeviceAddress{addresses.begin})), addresses.size()},
                       writes ? runtime::Mode::update : runtime::Mode::read);
    device_.queue(std::move(work));
  }

 private:
  CpuDevice& device_;
  std::shared_ptr<LoadedKernel> kernel_;
};

CpuDevice::CpuDevice(const cpu::Topology& topology, std::uint64_t capacity)
    : capacity_(capacity),
      runtime_([&topology](runtime::Runtime& owner) { return std::make_unique<cpu::Pool>(owner, topology); }),
      sequence_(make_ref<runtime::Sequence>(runtime_, runtime::WorkerSet{runtime::NodeSet(1), {0, topology.cores}},
                                            runtime::SequenceOptions{})) {}

std::unique_ptr<runtime::DeviceKernel> CpuDevice::kernel(std::shared_ptr<compiler::Executable> program,
                                                         compiler::KernelId kernel) {
  return std::make_unique<Kernel>(*this, std::make_shared<LoadedKernel>(std::move(program), kernel));
}

std::optional<DeviceAddress> CpuDevice::allocate(std::size_t bytes) try {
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

void CpuDevice::free(DeviceAddress address) {
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= blocks_.extract(address).mapped().size();
}

void CpuDevice::copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) {
  queue(machine::copy(Location(bytes_at(from)), Location(bytes_at(to)), bytes));
}

void CpuDevice::fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) {
  queue(machine::fill({Location(bytes_at(to)), bytes}, pattern));
}

void CpuDevice::upload(const std::byte* from, DeviceAddress to, Ranges ranges) {
  for (const Range range : ranges) std::memcpy(bytes_at(to + range.begin), from + range.begin, range.size());
}

void CpuDevice::download(DeviceAddress from, std::byte* to, Ranges ranges) {
  for (const Range range : ranges) std::memcpy(to + range.begin, bytes_at(from + range.begin), range.size());
}

void CpuDevice::mark() {
  const std::scoped_lock lock(mutex_);
  marked_.push_back(std::exchange(batch_, {}));
}

std::optional<Duration> CpuDevice::await_mark() {
  std::unique_lock lock(mutex_);
  const Batch batch = std::move(marked_.front());
  marked_.pop_front();
  lock.unlock();
  if (!batch.tasks.empty()) batch.tasks.back()->wait();
  for (const Ref<runtime::Task>& task : batch.tasks)
    if (task->state() == runtime::State::failed) throw std::runtime_error(task->failure().message);
  return *batch.one_core_time;
}

}  // namespace heddle::worker
