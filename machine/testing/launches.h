// Makes launches by hand, and runs them on the calling thread.
#pragma once

#include <cstring>
#include <string_view>
#include <variant>
#include <vector>

#include "machine/launch.h"
#include "support/arithmetic.h"

namespace heddle::machine {

struct NdRange {
  compiler::Extent global{1, 1, 1};
  compiler::Extent local{1, 1, 1};
  compiler::Extent offset{};
};

using Argument = std::variant<runtime::Slice, std::int64_t>;

// The code reports its accesses, and is never tuned. Throws compiler::Error with the build log.
inline Ref<Program> build_watched(std::string_view source, SimdLimit simd = SimdLimit::none) {
  const auto compiler = compiler::open_compiler({.simd = simd, .tuning_patience = 1e6, .reports_accesses = true});
  const auto compiled = compiler->compile(source, "-w -cl-std=CL3.0", {});
  if (compiled.outcome != compiler::Outcome::success) throw compiler::Error(compiled.log);
  return make_ref<Program>(compiler->load(compiled.product).product);
}

// It has the range and the scalars, but no addresses.
inline std::vector<std::byte> block_of(Program& program, const NdRange& range, const std::vector<Argument>& arguments,
                                       compiler::KernelId kernel = {}) {
  const compiler::KernelInfo& info = program.executable().kernels()[kernel.index()];
  compiler::LaunchHeader header{.global_offset = range.offset,
                                .global_size = range.global,
                                .local_size = range.local,
                                .dimensions = 3,
                                .local_bytes = info.local_bytes};
  for (std::size_t d = 0; d < 3; ++d) header.group_count[d] = divide_up(range.global[d], range.local[d]);
  std::vector<std::byte> block(info.block_bytes);
  std::memcpy(block.data(), &header, sizeof header);
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (const auto* number = std::get_if<std::int64_t>(&arguments[index]))
      std::memcpy(block.data() + info.arguments.at(index).offset, number, info.arguments[index].size);
  return block;
}

inline runtime::WorkPtr launch_of(Program& program, const NdRange& range, const std::vector<Argument>& arguments,
                                  compiler::KernelId kernel = {}) {
  std::vector<Binding> bindings;
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (const auto* slice = std::get_if<runtime::Slice>(&arguments[index])) bindings.push_back({index, *slice});
  return launch({program, kernel, block_of(program, range, arguments, kernel), bindings});
}

// A part at a time, in order.
inline void run_here(runtime::Work& work) {
  const runtime::CpuPlan plan = work.plan_for_cpu();
  const Ref<runtime::Handle> scratch = runtime::Handle::allocate(plan.scratch_bytes + 1);
  for (std::uint64_t part = 0; part < plan.parts; ++part) work.run_parts(part, part + 1, scratch->host());
  work.finish_on_cpu({});
}

}  // namespace heddle::machine
