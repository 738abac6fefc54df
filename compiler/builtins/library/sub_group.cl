// Sub-groups: runs of work-items with consecutive linear ids, of which only a group's last may be short. These are the
// queries, and the functions that all of a sub-group must call.
#include "collective.h"

HELPER uint enqueued_items(void) {
  return (uint)(get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2));
}

BUILTIN uint get_sub_group_size(void) {
  const uint items = items_in_group();
  return items % WIDTH == 0 ? WIDTH : min(WIDTH, items - __heddle_sub_group_id() * WIDTH);
}
BUILTIN uint get_max_sub_group_size(void) { return WIDTH; }
BUILTIN uint get_sub_group_local_id(void) { return LANE; }
BUILTIN uint get_sub_group_id(void) { return __heddle_sub_group_id(); }
BUILTIN uint get_num_sub_groups(void) { return (items_in_group() + WIDTH - 1) / WIDTH; }
BUILTIN uint get_enqueued_num_sub_groups(void) { return (enqueued_items() + WIDTH - 1) / WIDTH; }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { __heddle_sub_group_barrier(BY_ALL); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  const bool leaves_group = scope == memory_scope_device || scope == memory_scope_all_svm_devices;
  if (leaves_group) mem_fence(flags);
  sub_group_barrier(flags);
  if (leaves_group) mem_fence(flags);
}

BUILTIN int sub_group_any(int predicate) { return __heddle_ballot(predicate, BY_ALL) != 0; }
BUILTIN int sub_group_all(int predicate) { return __heddle_ballot(!predicate, BY_ALL) == 0; }

#define BROADCAST(N, T) \
  BUILTIN T##N sub_group_broadcast(T##N value, uint lane) { return from_lane(value, lane, BY_ALL); }
#define BROADCASTS(T) EACH_WIDTH(BROADCAST, T)
EACH_TYPE(BROADCASTS)

// Only SPIR-V has the products and the bitwise operations.
#define COLLECTIVES(T, operation, identity)                                                         \
  BUILTIN T sub_group_reduce_##operation(T value) { return reduce_lanes_##operation(value); }       \
  BUILTIN T sub_group_scan_inclusive_##operation(T value) { return scan_lanes_##operation(value); } \
  BUILTIN T sub_group_scan_exclusive_##operation(T value) {                                         \
    const T before = from_lane(scan_lanes_##operation(value), LANE - 1, BY_ALL);                    \
    return LANE == 0 ? identity : before;                                                           \
  }
EACH_OPERATION(COLLECTIVES)
