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

// As in work_group.cl, but every work-item combines the totals, of which a block has no more than one batch.
#define GROUP_SCAN(T, operation, identity)                                    \
  BUILTIN T##2 __heddle_scan_##operation(T own_total) {                       \
    local T* totals = __heddle_group_scratch();                               \
    const uint own = get_sub_group_id();                                      \
    if (LANE == get_sub_group_size() - 1) totals[own] = own_total;            \
    __heddle_barrier();                                                       \
    T before = identity, total = identity;                                    \
    for (uint sub_group = 0; sub_group < get_num_sub_groups(); ++sub_group) { \
      before = sub_group == own ? total : before;                             \
      total = combine_##operation(total, totals[sub_group]);                  \
    }                                                                         \
    __heddle_barrier();                                                       \
    return (T##2)(before, total);                                             \
  }
EACH_OPERATION(GROUP_SCAN)
