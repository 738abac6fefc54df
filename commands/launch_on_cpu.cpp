#include "commands/launch_on_cpu.h"

#include <cstring>

namespace heddle::commands {
namespace {

// On each core. They take a few milliseconds at worst, and most often some tens of microseconds.
constexpr double brief_instructions = 1 << 23;
constexpr double tiny_instructions = 1 << 15;  // In all: some microseconds.

}  // namespace

LaunchOnCpu::LaunchOnCpu(const Launch& launch)
    : launch_(launch), code_(launch.program().executable().cpu_code(launch.kernel().id, launch.block())) {
  const auto cores = static_cast<double>(std::clamp<std::uint64_t>(code_.parts, 1, launch.program().target.cores));
  may_run_long = code_.most_instructions * launch.items() > brief_instructions * cores;
}

runtime::CpuPlan LaunchOnCpu::plan() {
  const compiler::KernelInfo& kernel = launch_.kernel().info;
  const compiler::Groups& groups = launch_.groups();
  if (runtime::Handle* buffer = launch_.printf_buffer()) std::memset(buffer->host(), 0, sizeof(std::uint64_t));
  if (launch_.program().target.checks_footprints && launch_.has_footprint())
    check_ = std::make_unique<FootprintCheck>(kernel, launch_.bindings(), launch_.accesses());
  if (groups.first != compiler::Extent{} || groups.end != launch_.header().group_count)
    piece_.emplace(launch_.header(), code_, groups);
  // Its groups may wait for each other, so it gets every core however quick it has been.
  const bool needs_all_cores = kernel.signals && may_run_long;
  return {piece_ ? piece_->count() : code_.parts, code_.scratch_bytes, needs_all_cores ? std::nullopt : launch_.pace(),
          code_.most_instructions * launch_.items() < tiny_instructions};
}

void LaunchOnCpu::run(Range parts, runtime::Core core) {
  if (!piece_) return run_code(parts, core);
  piece_->for_each_run(parts, [&](Range own) { run_code(own, core); });
}

void LaunchOnCpu::run_groups(const compiler::Groups& groups, runtime::Core core) {
  const SlabParts parts(launch_.header(), code_, groups);
  parts.for_each_run({0, parts.count()}, [&](Range own) { run_code(own, core); });
}

void LaunchOnCpu::run_code(Range parts, runtime::Core core) {
  if (check_) launch_.program().executable().watch_accesses(check_.get());
  code_.entry(launch_.block().data(), core.scratch, parts.begin, parts.end);
  if (check_) launch_.program().executable().watch_accesses(nullptr);
}

void LaunchOnCpu::finish() {
  if (launch_.printf_buffer()) launch_.print();
  if (check_) check_->conclude();
}

void LaunchOnCpu::learn(Duration one_core_time, bool was_weighed) {
  runtime::Timings& timings = *launch_.kernel().timings;
  if (was_weighed)
    timings.observe(runtime::host_node, launch_.size(), one_core_time);
  else
    timings.observe_pace(launch_.items(), one_core_time);
}

}  // namespace heddle::commands
