// The functions that a GPU has instructions for.
#include "collective.h"

// These become LLVM intrinsics with the afn flag.
#define APPROXIMATE(name) \
  BUILTIN float native_##name(float x) { return __builtin_elementwise_##name(x); }
APPROXIMATE(cos)
APPROXIMATE(exp)
APPROXIMATE(exp2)
APPROXIMATE(exp10)
APPROXIMATE(log)
APPROXIMATE(log2)
APPROXIMATE(log10)
APPROXIMATE(sin)

BUILTIN float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }

// As in work_group.cl. Each sub-group scans its own values, and then every work-item combines their totals.
#define GROUP_SCAN(T, operation, identity)                                               \
  BUILTIN T##2 __heddle_scan_##operation(T value) {                                      \
    local T* totals = __heddle_group_scratch();                                          \
    const uint own = get_sub_group_id();                                                 \
    value = scan_lanes_##operation(value);                                               \
    if (LANE == get_sub_group_size() - 1) totals[own] = value;                           \
    const T within = from_lane(value, LANE - 1, BY_ALL);                                 \
    __heddle_barrier();                                                                  \
    T before = identity, total = identity;                                               \
    for (uint sub_group = 0; sub_group < get_num_sub_groups(); ++sub_group) {            \
      before = sub_group == own ? total : before;                                        \
      total = combine_##operation(total, totals[sub_group]);                             \
    }                                                                                    \
    __heddle_barrier();                                                                  \
    return (T##2)((T)(LANE == 0 ? before : combine_##operation(before, within)), total); \
  }
EACH_OPERATION(GROUP_SCAN)
