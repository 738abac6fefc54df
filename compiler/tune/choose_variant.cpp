#include "compiler/tune/choose_variant.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/vectorise/lane.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

// A pack narrower than this gains less than its masks and shuffles cost.
constexpr unsigned least_lanes = 4;
// Groups with shorter rows than this are merged, if their work-items share nothing, though group ids then vary.
constexpr std::uint64_t least_row_to_keep = 8;
// A pack is one core's work, so a small launch that is dealt out in rows keeps its packs this narrow or less,
// until it has this many for each core.
constexpr unsigned narrow_lanes = 16;
constexpr std::uint64_t wanted_packs_for_a_core = 2;
// Rows that run at once leave some over at the end of each part.
constexpr std::uint64_t least_jams = 32;
// With no more work-items than this for each core, their loops must be long for the launch to matter.
constexpr std::uint64_t few_items_for_a_core = 256;

// The work-items that are cut into packs.
const Extent& packed_extent(const Specialisation& specialisation, const LaunchHeader& launch) {
  return specialisation.by_group ? launch.local_size : launch.global_size;
}

// Groups that signal or print must keep their order, and a check follows one group at a time.
std::uint32_t groups_at_once(const KernelInfo& kernel, const LaunchHeader& launch) {
  constexpr std::uint64_t words_in_a_line = 16;
  constexpr std::uint64_t most_bytes_of_a_group = 32 << 10;
  const auto [width, height, depth] = launch.local_size;
  const bool are_columns = kernel.lane_dimension == 0 && width <= least_lanes && height >= 4 * words_in_a_line &&
                           launch.global_size[0] >= 2 * words_in_a_line;
  const bool are_small = launch.local_bytes + kernel.private_bytes * width * height * depth <= most_bytes_of_a_group;
  const bool may_interleave = !kernel.signals && !kernel.prints && !kernel.bounds_offset;
  return are_columns && are_small && may_interleave ? static_cast<std::uint32_t>(words_in_a_line / width) : 1;
}

}  // namespace

Specialisation specialise(const KernelInfo& kernel, const LaunchHeader& launch) {
  Specialisation specialisation;
  bool groups_are_alike = true;
  for (unsigned d = 0; d < 3; ++d) {
    groups_are_alike &= launch.group_count[d] * launch.local_size[d] == launch.global_size[d];
    specialisation.small_ids &= launch.global_offset[d] + launch.global_size[d] <= small_id_limit;
  }
  if (kernel.sees_groups && groups_are_alike) specialisation.local_size = launch.local_size;
  specialisation.by_group = kernel.sees_groups && (kernel.shares_in_groups || !groups_are_alike ||
                                                   launch.local_size[kernel.lane_dimension] >= least_row_to_keep);
  if (kernel.bounds_offset) specialisation.by_group = true;  // A check follows one group at a time.
  // A kernel that talks to others may count on reading a flag afresh after any store.
  specialisation.is_unaliased = launch.is_unaliased != 0 && !kernel.signals;
  specialisation.has_small_buffers = launch.has_small_buffers != 0;
  specialisation.has_flat_groups = kernel.shares_in_groups && volume(launch.local_size) == launch.local_size[0];
  if (specialisation.by_group && specialisation.local_size)
    specialisation.groups_at_once = groups_at_once(kernel, launch);
  const Extent& extent = packed_extent(specialisation, launch);
  const auto* wide = std::ranges::find_if(extent, [](std::uint64_t size) { return size >= least_lanes; });
  if (extent[kernel.lane_dimension] >= std::clamp<std::uint64_t>(extent[0], least_lanes, least_row_to_keep))
    specialisation.lane_dimension = kernel.lane_dimension;
  else if (wide != extent.end())
    specialisation.lane_dimension = static_cast<unsigned>(wide - extent.begin());
  specialisation.has_round_offset =
      std::ranges::all_of(launch.global_offset, [](std::uint64_t offset) { return offset % max_lanes == 0; });
  return specialisation;
}

LaunchHeader typical_launch(const KernelInfo& kernel) {
  LaunchHeader launch{.local_size = kernel.required_local_size.value_or(Extent{16, 16, 16}),
                      .group_count = {1024, 1024, 1024}};
  launch.is_unaliased = launch.has_small_buffers = 1;
  for (unsigned d = 0; d < 3; ++d) launch.global_size[d] = launch.local_size[d] * launch.group_count[d];
  return launch;
}

Packing pack(const LaunchHeader& launch, const Specialisation& specialisation, const TuningHints& hints,
             VectorShape best) {
  const Extent& extent = packed_extent(specialisation, launch);
  const std::uint64_t row = extent[specialisation.lane_dimension];
  const std::uint64_t height = extent[dimension_order(specialisation)[1]];
  auto [lanes, rows] = best;
  if (lanes < least_lanes || row < least_lanes) return {};
  const std::uint64_t items_for_a_core = volume(launch.global_size) / launch.cores;
  if (hints.loops == Loops::vectorise && items_for_a_core <= few_items_for_a_core) return {};
  if (!specialisation.by_group) {
    if (height < rows * least_jams) rows = 1;
    while (lanes > narrow_lanes && (items_for_a_core < lanes * wanted_packs_for_a_core || row < lanes)) lanes /= 2;
    while (hints.loops != Loops::none && lanes > std::max<std::uint64_t>(items_for_a_core, 1)) lanes /= 2;
    if (lanes < least_lanes) return {};
    return {lanes, rows, true, row % lanes != 0};
  }
  if (!specialisation.local_size) return {std::min(lanes, narrow_lanes), 1, true, true};
  while (lanes / 2 >= row || (lanes > narrow_lanes && row % lanes != 0)) lanes /= 2;
  return {lanes, static_cast<unsigned>(std::gcd(rows, height)), row >= lanes, row % lanes != 0};
}

Packing pack_sub_groups(const LaunchHeader& launch, const Specialisation& specialisation, unsigned size) {
  if (!specialisation.by_group) return {size, 1, true, launch.global_size[specialisation.lane_dimension] % size != 0};
  if (!specialisation.local_size) return {size, 1, true, true};
  const std::uint64_t items = volume(launch.local_size);
  const auto lanes = static_cast<unsigned>(std::clamp<std::uint64_t>(std::bit_ceil(items), least_lanes, size));
  return {lanes, 1, items >= lanes, items % lanes != 0};
}

std::uint64_t count_packs(const LaunchHeader& launch, const Specialisation& specialisation, unsigned lanes) {
  Extent packs = packed_extent(specialisation, launch);
  packs[specialisation.lane_dimension] = divide_up(packs[specialisation.lane_dimension], lanes);
  return volume(packs);
}

Extent grain(const KernelInfo& kernel, const LaunchHeader& launch) {
  const Specialisation specialisation = specialise(kernel, launch);
  const unsigned row = specialisation.lane_dimension;
  Extent groups{1, 1, 1};
  if (!specialisation.by_group) groups[row] = max_lanes / std::gcd(max_lanes, launch.local_size[row]);
  return groups;
}

}  // namespace heddle::compiler
