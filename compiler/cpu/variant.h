// What one piece of CPU code for a kernel assumes about the launches that it serves.
#pragma once

#include <optional>
#include <vector>

#include "compiler/kernel/known_field.h"
#include "compiler/launch_block.h"

namespace heddle::compiler {

inline constexpr std::uint64_t small_id_limit = std::uint64_t{1} << 31;

inline std::uint64_t volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

// What is fixed before the work-item's code is optimised.
struct Specialisation {
  std::optional<Extent> local_size;  // That of every group.
  // Whether work is dealt out in groups. If not, it is in rows of the whole range, and a pack may span groups.
  bool by_group = false;
  unsigned lane_dimension = 0;     // The dimension along which a pack's work-items lie.
  bool small_ids = true;           // Every global id is below small_id_limit, so `int i = get_global_id(0)` is exact.
  bool has_round_offset = false;   // The global offset is a multiple of any pack's width.
  bool indices_wrap = false;       // Or else the launch passes the checks of prove_indices.
  bool is_unaliased = false;       // As in LaunchHeader.
  bool has_small_buffers = false;  // Likewise.
  bool has_flat_groups = false;    // The kernel shares in groups, and they have one row.
  // Narrow and tall groups share their cache lines with those beside them, so this many take turns at each pack.
  std::uint32_t groups_at_once = 1;
  // If not 0, each pack is one sub-group of this size. Only prepare_kernel can tell, and sets it in its own copy.
  std::uint32_t sub_group_size = 0;
  bool is_brief = false;  // It serves only brief launches, so it is better made soon than made quick.
  std::vector<KnownField> constants;
  std::vector<KnownField> formats;  // See formats_in.

  bool operator==(const Specialisation&) const = default;
};

// Whether a group's sub-groups may lie across its rows. Packs then follow the linear id, as if there were one row.
inline bool sub_groups_span_rows(const Specialisation& specialisation, std::uint32_t size) {
  const std::optional<Extent>& local_size = specialisation.local_size;
  if (size == 0 || !specialisation.by_group || specialisation.has_flat_groups) return false;
  return !local_size || ((*local_size)[0] % size != 0 && (*local_size)[0] != volume(*local_size));
}

inline bool packs_span_rows(const Specialisation& specialisation) {
  return sub_groups_span_rows(specialisation, specialisation.sub_group_size);
}

// The dimensions, from the one that lanes lie along to the one that changes most slowly.
inline std::array<unsigned, 3> dimension_order(const Specialisation& specialisation) {
  const unsigned along = specialisation.lane_dimension;
  return {along, along == 0 ? 1U : 0U, along == 2 ? 1U : 2U};
}

struct VectorShape {  // How many work-items run at once.
  std::uint32_t lanes = 0;
  std::uint32_t rows = 1;  // See jam_rows.
};

// How a launch is cut into packs.
struct Packing {
  unsigned lanes = 1;
  unsigned rows = 1;
  bool has_full_packs = true;
  bool has_tail = false;  // A last pack with idle lanes. With no full packs, its code runs them all.

  bool operator==(const Packing&) const = default;
};

}  // namespace heddle::compiler
