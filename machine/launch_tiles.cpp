// A launch as one of a tiled chain.
#include "machine/kernel_record.h"
#include "machine/kernel_work.h"
#include "support/settings.h"

namespace heddle::machine {
namespace {

constexpr double least_items = 16384;  // Fewer cannot be cut finely.
// A kernel is analysed once its chains have taken a few times as long as that does.
constexpr Duration worth_analysing = std::chrono::milliseconds(20);

}  // namespace

bool KernelWork::may_run_in_tiles() const {
  return (size_.amount >= least_items || settings().tiling == Tiling::always) && !is_fence &&
         !info_.uses_program_variables && may_gain();
}

TiledWork::Operands KernelWork::operands() const {
  Operands operands;
  for (const auto& [argument, slice] : bindings_)
    operands.push_back({argument, slice, info_.arguments[argument].writes});
  return operands;
}

bool KernelWork::repays_analysis(Duration time) {
  return (record_.time_in_chains += time.count()) >= worth_analysing.count();
}

// Along the outermost dimension, which is almost always the one with the longest stride.
std::uint64_t KernelWork::cut_for_tiles() {
  const compiler::Extent grain = cpu_grain();
  std::size_t dimension = grain.size() - 1;
  while (dimension > 0 && header().group_count[dimension] <= grain[dimension]) --dimension;
  tile_cut_ = cut_along(dimension, header(), grain);
  return footprint().is_divisible() ? tile_cut_.slabs : 1;
}

std::string KernelWork::tiling_key() const { return std::to_string(record_.serial) + ':' + footprint().key(block_); }

std::vector<compiler::Touch> KernelWork::touches(Range slabs) const {
  return footprint().possible_touches(block_, tile_cut_.groups(header(), slabs));
}

void KernelWork::run_slabs(Range slabs, std::byte* scratch) {
  const SlabParts parts(header(), cpu_, tile_cut_, slabs);
  parts.for_each_run({0, parts.count()}, [&](std::uint64_t from, std::uint64_t to) { run_code(from, to, scratch); });
}

}  // namespace heddle::machine
