// A worker's cores and memory as an accelerator. Its queue is an ordered sequence of a runtime of its own, so tasks
// that do not conflict run at once.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "compiler/compiler.h"
#include "cpu/topology.h"
#include "runtime/accelerator.h"
#include "runtime/host_block.h"
#include "runtime/runtime.h"

namespace heddle::worker {

class CpuDevice final : public runtime::Accelerator {
 public:
  using DeviceAddress = runtime::DeviceAddress;

  CpuDevice(const cpu::Topology& topology, std::uint64_t capacity);

  // In place of `load`. Machine code is made at each launch that needs it.
  std::unique_ptr<runtime::DeviceKernel> kernel(std::shared_ptr<compiler::Executable> program,
                                                compiler::KernelId kernel);

  std::string name() const override { return "cpu"; }
  std::uint64_t capacity() const override { return capacity_; }
  bool is_usable() const override { return true; }
  bool can_fetch_from(const Accelerator& /*other*/) const override { return false; }
  std::optional<DeviceAddress> allocate(std::size_t bytes) override;
  void free(DeviceAddress address) override;
  std::unique_ptr<runtime::DeviceKernel> load(const std::string&, const std::string&) override { refuse(); }
  void declare(std::span<const runtime::DeviceAccess> accesses) override {
    accesses_.assign(accesses.begin(), accesses.end());
  }
  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override;
  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override;
  runtime::NativeStream native_stream() override { refuse(); }
  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override;
  void download(DeviceAddress from, std::byte* to, Ranges ranges) override;
  void fetch(Accelerator&, DeviceAddress, DeviceAddress, Ranges) override { refuse(); }
  void start_timing() override {}
  void mark() override;
  std::optional<Duration> await_mark() override;

 private:
  class Kernel;

  // The operations since the mark before.
  struct Batch {
    std::vector<Ref<runtime::Task>> tasks;
    std::shared_ptr<Duration> one_core_time = std::make_shared<Duration>();
  };

  [[noreturn]] static void refuse() { throw std::logic_error("that is for GPUs"); }
  void queue(runtime::WorkPtr work) { batch_.tasks.push_back(sequence_->submit(std::move(work))); }

  const std::uint64_t capacity_;
  runtime::Runtime runtime_;
  Ref<runtime::Sequence> sequence_;
  std::vector<runtime::DeviceAccess> accesses_;
  Batch batch_;
  std::mutex mutex_;  // Guards the rest.
  std::deque<Batch> marked_;
  std::map<DeviceAddress, runtime::HostBlock> blocks_;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace heddle::worker
