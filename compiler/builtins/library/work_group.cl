// Work-group collectives. Each ends with a barrier, after which the next may use the same local memory.
#include "collective.h"

// The scratch has room for a batch of sub-groups' totals, and the running total.
#define BATCH 128U

// __heddle_scan takes each sub-group's total from its last lane, and combines them in order. It gives that of the
// sub-groups before in x, and that of all in y. Here they pass through the scratch to the group's first work-item.
#define COLLECTIVES(T, operation, identity)                                                           \
  RARE void scan_batch_##operation(local T* scratch, uint count, bool is_first) {                     \
    T total = is_first ? identity : scratch[BATCH];                                                   \
    for (uint i = 0; i < count; ++i) {                                                                \
      const T next = scratch[i];                                                                      \
      scratch[i] = total;                                                                             \
      total = combine_##operation(total, next);                                                       \
    }                                                                                                 \
    scratch[BATCH] = total;                                                                           \
  }                                                                                                   \
  REPLACEABLE T##2 __heddle_scan_##operation(T total) {                                               \
    local T* scratch = __heddle_group_scratch();                                                      \
    T##2 result = identity;                                                                           \
    for (uint first = 0; first < get_num_sub_groups(); first += BATCH) {                              \
      const uint slot = get_sub_group_id() - first, count = min(get_num_sub_groups() - first, BATCH); \
      if (slot < count && LANE == get_sub_group_size() - 1) scratch[slot] = total;                    \
      __heddle_barrier();                                                                             \
      if (get_sub_group_id() == 0 && LANE == 0) scan_batch_##operation(scratch, count, first == 0);   \
      __heddle_barrier();                                                                             \
      if (slot < count) result.x = scratch[slot];                                                     \
      result.y = scratch[BATCH];                                                                      \
      __heddle_barrier();                                                                             \
    }                                                                                                 \
    return result;                                                                                    \
  }                                                                                                   \
  BUILTIN T work_group_reduce_##operation(T value) {                                                  \
    return __heddle_scan_##operation(reduce_lanes_##operation(value)).y;                              \
  }                                                                                                   \
  BUILTIN T work_group_scan_inclusive_##operation(T value) {                                          \
    value = scan_lanes_##operation(value);                                                            \
    return combine_##operation(__heddle_scan_##operation(value).x, value);                            \
  }                                                                                                   \
  BUILTIN T work_group_scan_exclusive_##operation(T value) {                                          \
    value = scan_lanes_##operation(value);                                                            \
    const T before = __heddle_scan_##operation(value).x, within = from_lane(value, LANE - 1, BY_ALL); \
    return LANE == 0 ? before : combine_##operation(before, within);                                  \
  }

#define BROADCASTS(T)                                                                                          \
  BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                                      \
    local T* scratch = __heddle_group_scratch();                                                               \
    if ((get_local_id(0) == x) & (get_local_id(1) == y) & (get_local_id(2) == z)) *scratch = value;            \
    __heddle_barrier();                                                                                        \
    value = *scratch;                                                                                          \
    __heddle_barrier();                                                                                        \
    return value;                                                                                              \
  }                                                                                                            \
  BUILTIN T work_group_broadcast(T value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); } \
  BUILTIN T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0, 0); }

EACH_OPERATION(COLLECTIVES)
EACH_TYPE(BROADCASTS)
LOGICAL(work_group_reduce)
LOGICAL(work_group_scan_inclusive)
LOGICAL(work_group_scan_exclusive)

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max((int)(predicate != 0)); }
BUILTIN int work_group_all(int predicate) { return work_group_reduce_min((int)(predicate != 0)); }
