// Makes launches by hand, and runs them on the calling thread.
#pragma once

#include <cstring>
#include <string_view>
#include <variant>
#include <vector>

#include "commands/launch_builder.h"
#include "support/arithmetic.h"

namespace heddle::commands {

struct NdRange {
  compiler::Extent global{1, 1, 1};
  compiler::Extent local{1, 1, 1};
  compiler::Extent offset{};
};

using Argument = std::variant<runtime::Slice, std::int64_t>;

// The code reports its accesses, and is never tuned. Throws compiler::Error with the build log.
inline Ref<Program> build_watched(std::string_view source, SimdLimit simd = SimdLimit::none,
                                  Target target = {.checks_footprints = true}) {
  const auto compiler = compiler::open_compiler({.simd = simd, .tuning_patience = 1e6, .reports_accesses = true});
  const auto compiled = compiler->compile(source, "-w -cl-std=CL3.0", {});
  if (compiled.outcome != compiler::Outcome::success) throw compiler::Error(compiled.log);
  return make_ref<Program>(compiler->load(compiled.product).product, target);
}

inline Ref<Launch> launch_of(Program& program, const NdRange& range, const std::vector<Argument>& arguments,
                             compiler::KernelId kernel = {}) {
  LaunchBuilder launch(program, kernel);
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (const auto* number = std::get_if<std::int64_t>(&arguments[index]))
      launch.set_value(index,
                       std::as_bytes(std::span(number, 1)).first(program.record(kernel).info.arguments.at(index).size));
    else
      launch.bind(index, std::get<runtime::Slice>(arguments[index]));
  compiler::LaunchHeader header{
      .global_offset = range.offset, .global_size = range.global, .local_size = range.local, .dimensions = 3};
  for (std::size_t d = 0; d < 3; ++d) header.group_count[d] = divide_up(range.global[d], range.local[d]);
  launch.set_range(header);
  return std::move(launch).build();
}

// For nodes. Work that cannot be cut is one slab.
inline std::uint64_t slabs_of(const runtime::Work& work) {
  const auto cut = work.cut({});
  return cut ? cut->slabs() : 1;
}

// A part at a time, in order.
inline void run_here(const runtime::Work& work) {
  const std::unique_ptr<runtime::CpuRun> run = work.on_cpu();
  const runtime::CpuPlan plan = run->plan();
  const runtime::HostBlock scratch(plan.scratch_bytes + 1);
  for (std::uint64_t part = 0; part < plan.parts; ++part) run->run({part, part + 1}, {scratch.data()});
  run->finish();
}

}  // namespace heddle::commands
