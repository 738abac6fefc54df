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

BUILTIN int sub_group_any(int predicate) {
  return __heddle_sub_group_size() == 1 ? predicate != 0 : __heddle_ballot(predicate) != 0;
}

// As in work_group.cl. Each warp scans its own values, and then every work-item combines the warps' totals.
#define WARP 32U
#define GROUP_SCAN(T, operation, identity)                                           \
  BUILTIN T##2 __heddle_scan_##operation(T value) {                                  \
    local T* totals = __heddle_group_scratch();                                      \
    const uint item = item_in_group(), items = items_in_group(), lane = item % WARP; \
    value = scan_lanes_##operation(value, lane, WARP);                               \
    if ((lane == WARP - 1) | (item == items - 1)) totals[item / WARP] = value;       \
    const T in_warp = exchange(value, lane - 1);                                     \
    __heddle_barrier();                                                              \
    T before = identity, total = identity;                                           \
    for (uint warp = 0; warp < (items + WARP - 1) / WARP; ++warp) {                  \
      before = warp == item / WARP ? total : before;                                 \
      total = combine_##operation(total, totals[warp]);                              \
    }                                                                                \
    __heddle_barrier();                                                              \
    return (T##2)(lane == 0 ? before : combine_##operation(before, in_warp), total); \
  }
#define GROUP_SCANS(T) EACH_OPERATION(GROUP_SCAN, T)
EACH_WIDE_TYPE(GROUP_SCANS)
