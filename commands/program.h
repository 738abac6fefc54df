// A compiled program, with what the workers have loaded and learned of its kernels.
#pragma once

#include <atomic>
#include <deque>
#include <memory>

#include "compiler/compiler.h"
#include "runtime/backend/code_loader.h"
#include "runtime/memory/handle.h"
#include "runtime/models/models.h"
#include "support/ref.h"

namespace heddle::commands {

// What launches need to know of the machine that they run on.
struct Target {
  std::size_t nodes = 1;
  std::uint32_t cores = 1;
  runtime::NodeSet gpus;              // Those of this host.
  runtime::Models* models = nullptr;  // Keeps the kernels' times. Needed with several nodes.
  bool checks_footprints = false;     // See footprint_check.h.
};

struct KernelRecord {
  struct OnNode {
    // By PtxVariant. One thread loads each, and others use it once it is loaded.
    std::array<std::unique_ptr<runtime::DeviceKernel>, 2> code;
    std::array<std::atomic<bool>, 2> is_loaded{};
    std::atomic<bool> cannot_load = false;

    // For Work::repeat_on. The time is that of the last launch that was timed there.
    std::array<std::atomic<runtime::DeviceKernel*>, 2> timed_code{};
    std::atomic<double> items = 0;
    std::atomic<Duration> time{};
    std::atomic<std::uint32_t> repeats_left = 0;  // Before it is timed again.
    std::atomic<std::uint32_t> repeats_allowed = 0;
  };

  const compiler::KernelId id;
  const compiler::KernelInfo& info;
  const std::uint64_t serial;  // No other kernel of the process has it.
  const std::shared_ptr<runtime::Timings> timings;
  std::vector<OnNode> nodes;
  std::atomic<Duration::rep> time_at_stake = 0;   // See runtime::CutGoal.
  std::atomic<std::uint32_t> disturbed_runs = 0;  // In a row, on the CPU.
  std::atomic<bool> has_code = false;             // For some launch; or it is being made, if that is PTX.
  std::atomic<bool> has_plain_ptx = false;        // So asking about it is quick.
};

// Make one for each Executable, and use it for all launches. They keep it alive.
class Program final : public RefCounted {
 public:
  // With `portable`, its kernels can run on other hosts too.
  Program(std::shared_ptr<compiler::Executable> executable, const Target& target,
          std::shared_ptr<const runtime::PortableProgram> portable = nullptr);

  const Target target;

  compiler::Executable& executable() const { return *executable_; }
  KernelRecord& record(compiler::KernelId kernel) { return records_[kernel.index()]; }
  runtime::KernelSource source(compiler::KernelId kernel, compiler::PtxVariant variant) const {
    return {executable_, portable_, kernel, variant};
  }
  runtime::Handle& variables() const { return *variables_; }  // Those of program scope.

 private:
  ~Program() override = default;

  std::shared_ptr<compiler::Executable> executable_;
  std::shared_ptr<const runtime::PortableProgram> portable_;
  Ref<runtime::Handle> variables_;
  std::deque<KernelRecord> records_;
};

}  // namespace heddle::commands
