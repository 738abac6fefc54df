#include "commands/launch_on_cpu.h"

#include <cstring>

#include "runtime/memory/pages.h"
#include "support/arithmetic.h"

namespace heddle::commands {
namespace {

// On each core. They take a few milliseconds at worst, and most often some tens of microseconds.
constexpr double brief_instructions = 1 << 23;
constexpr double tiny_instructions = 1 << 15;  // In all: some microseconds.

// Page faults on less than this would not send a launch elsewhere. A kernel that keeps meeting them is timed with them.
constexpr std::uint64_t least_fresh_bytes = 256 << 10;
constexpr std::uint32_t most_disturbed_runs = 4;

}  // namespace

LaunchOnCpu::LaunchOnCpu(const Launch& launch)
    : launch_(launch), code_(launch.program().executable().cpu_code(launch.kernel().id, launch.block())) {
  const auto cores = static_cast<double>(std::clamp<std::uint64_t>(code_.parts, 1, launch.program().target.cores));
  may_run_long = code_.most_instructions * launch.items() > brief_instructions * cores;
  if (launch.kernel().info.bounds_offset) start_bug_check();
}

void LaunchOnCpu::start_bug_check() {
  std::vector<std::size_t> read_only;
  for (const Binding& binding : launch_.bindings())
    if (binding.is_read_only) read_only.push_back(binding.argument);
  bug_check_ = static_cast<compiler::CheckedRunner*>(code_.entry.runner)->start(read_only);
  code_.entry.runner = bug_check_.get();
}

runtime::CpuPlan LaunchOnCpu::plan() {
  const compiler::KernelInfo& kernel = launch_.kernel().info;
  const compiler::Groups& groups = launch_.groups();
  if (runtime::Handle* buffer = launch_.printf_buffer()) std::memset(buffer->host(), 0, sizeof(std::uint64_t));
  if (launch_.program().target.checks_footprints && launch_.has_footprint())
    check_ = std::make_unique<FootprintCheck>(kernel, launch_.bindings(), launch_.accesses());
  if (groups.first != compiler::Extent{} || groups.end != launch_.header().group_count)
    piece_.emplace(launch_.header(), code_, groups);
  if (launch_.program().target.nodes > 1) allow_for_fresh_pages();
  // Its groups may wait for each other, so it gets every core however quick it has been.
  const bool needs_all_cores = kernel.signals && may_run_long;
  const bool has_rows = !piece_ && code_.row_dimension;
  return {.parts = piece_ ? piece_->count() : code_.parts,
          .scratch_bytes = code_.scratch_bytes,
          .expected = needs_all_cores ? std::nullopt : launch_.pace(),
          .is_surely_tiny = code_.most_instructions * launch_.items() < tiny_instructions,
          .row_parts =
              has_rows ? divide_up(launch_.header().global_size[*code_.row_dimension], code_.entry.part_items) : 1};
}

// A first launch is often timed with the page faults of its results. Its successors would then seem worth moving to
// another node. So a trial on a few work-groups gets its pages first, and a later run that lacks them is not learned.
void LaunchOnCpu::allow_for_fresh_pages() {
  constexpr double most_of_a_trial = 1.0 / 16;
  for (const runtime::Access& access : launch_.accesses()) {
    if (!access.writes() || access.addresses.size() < least_fresh_bytes) continue;
    const std::span bytes(access.slice().start.host(), access.addresses.size());
    if (!runtime::lacks_pages(bytes)) continue;
    if (launch_.items() <= most_of_a_trial * count_items(launch_.header(), {.end = launch_.header().group_count}))
      runtime::fault_pages_in(bytes);
    else
      is_disturbed_ = launch_.expected_on(runtime::host_node).has_value();
  }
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
  if (bug_check_) bug_check_->conclude();
}

void LaunchOnCpu::learn(Duration one_core_time, bool was_weighed) {
  std::atomic<std::uint32_t>& disturbed_runs = launch_.kernel().disturbed_runs;
  if (is_disturbed_ && disturbed_runs++ < most_disturbed_runs) return;
  if (was_weighed && !is_disturbed_) disturbed_runs = 0;
  runtime::Timings& timings = *launch_.kernel().timings;
  if (was_weighed)
    timings.observe(runtime::host_node, launch_.size(), one_core_time);
  else
    timings.observe_pace(launch_.items(), one_core_time);
}

}  // namespace heddle::commands
