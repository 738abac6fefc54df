// Work-group collectives. Each ends with a barrier, after which the next may use the same local memory.
#include "collective.h"

// The scratch has room for a batch of values and their running total.
#define BATCH(T) (uint)(1024 / sizeof(T))

// The group passes through the scratch a batch at a time, and its first work-item scans each batch in order. Gives
// the exclusive scan in x and the total in y.
#define COLLECTIVES(T, operation, identity)                                                               \
  RARE void scan_batch_##operation(local T* scratch, uint count, bool is_first) {                         \
    T total = is_first ? identity : scratch[BATCH(T)];                                                    \
    for (uint i = 0; i < count; ++i) {                                                                    \
      const T next = scratch[i];                                                                          \
      scratch[i] = total;                                                                                 \
      total = combine_##operation(total, next);                                                           \
    }                                                                                                     \
    scratch[BATCH(T)] = total;                                                                            \
  }                                                                                                       \
  REPLACEABLE T##2 __heddle_scan_##operation(T value) {                                                   \
    local T* scratch = __heddle_group_scratch();                                                          \
    T##2 result = identity;                                                                               \
    for (uint first = 0; first < items_in_group(); first += BATCH(T)) {                                   \
      const uint slot = item_in_group() - first, count = min(items_in_group() - first, BATCH(T));         \
      if (slot < count) scratch[slot] = value;                                                            \
      __heddle_barrier();                                                                                 \
      if (item_in_group() == 0) scan_batch_##operation(scratch, count, first == 0);                       \
      __heddle_barrier();                                                                                 \
      if (slot < count) result.x = scratch[slot];                                                         \
      result.y = scratch[BATCH(T)];                                                                       \
      __heddle_barrier();                                                                                 \
    }                                                                                                     \
    return result;                                                                                        \
  }                                                                                                       \
  BUILTIN T work_group_reduce_##operation(T value) { return __heddle_scan_##operation(value).y; }         \
  BUILTIN T work_group_scan_exclusive_##operation(T value) { return __heddle_scan_##operation(value).x; } \
  BUILTIN T work_group_scan_inclusive_##operation(T value) {                                              \
    return combine_##operation(__heddle_scan_##operation(value).x, value);                                \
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
