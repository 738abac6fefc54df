// Sub-groups: runs of work-items with consecutive linear ids, of which only a group's last may be short.
#include "collective.h"

#define WIDTH __heddle_sub_group_size()

HELPER uint enqueued_items(void) {
  return (uint)(get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2));
}

// Where a sub-group is one work-item, these tests leave nothing that would tell of groups.
HELPER uint own_lane(void) { return WIDTH == 1 ? 0 : item_in_group() & (WIDTH - 1); }
HELPER uint own_size(void) { return WIDTH == 1 ? 1 : min(WIDTH, items_in_group() - (item_in_group() & -WIDTH)); }

BUILTIN uint get_sub_group_size(void) { return own_size(); }
BUILTIN uint get_max_sub_group_size(void) { return WIDTH == 1 ? 1 : min(WIDTH, enqueued_items()); }
BUILTIN uint get_sub_group_local_id(void) { return own_lane(); }
BUILTIN uint get_sub_group_id(void) { return item_in_group() / WIDTH; }
BUILTIN uint get_num_sub_groups(void) { return (items_in_group() + WIDTH - 1) / WIDTH; }
BUILTIN uint get_enqueued_num_sub_groups(void) { return (enqueued_items() + WIDTH - 1) / WIDTH; }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) {
  if (WIDTH > 1) __heddle_sub_group_barrier();
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  const bool leaves_group = scope == memory_scope_device || scope == memory_scope_all_svm_devices;
  if (leaves_group) mem_fence(flags);
  sub_group_barrier(flags);
  if (leaves_group) mem_fence(flags);
}

#define COLLECTIVES(T, operation, identity)                                                                            \
  BUILTIN T sub_group_scan_inclusive_##operation(T value) { return scan_lanes_##operation(value, own_lane(), WIDTH); } \
  BUILTIN T sub_group_reduce_##operation(T value) {                                                                    \
    return sub_group_broadcast(sub_group_scan_inclusive_##operation(value), own_size() - 1);                           \
  }                                                                                                                    \
  BUILTIN T sub_group_scan_exclusive_##operation(T value) {                                                            \
    if (WIDTH == 1) return identity;                                                                                   \
    const T before = exchange(sub_group_scan_inclusive_##operation(value), own_lane() - 1);                            \
    return own_lane() == 0 ? identity : before;                                                                        \
  }

#define FUNCTIONS(T)                                                                                       \
  BUILTIN T sub_group_broadcast(T value, uint lane) { return WIDTH == 1 ? value : exchange(value, lane); } \
  EACH_OPERATION(COLLECTIVES, T)
EACH_WIDE_TYPE(FUNCTIONS)

REPLACEABLE int sub_group_any(int predicate) { return sub_group_reduce_max((int)(predicate != 0)); }
BUILTIN int sub_group_all(int predicate) { return !sub_group_any(!predicate); }

#define SHUFFLES(T)                                                                                           \
  BY_WORDS(T, shuffle_words, __heddle_shuffle)                                                                \
  BUILTIN T sub_group_shuffle(T value, uint lane) { return WIDTH == 1 ? value : shuffle_words(value, lane); } \
  BUILTIN T sub_group_shuffle_xor(T value, uint mask) { return sub_group_shuffle(value, own_lane() ^ mask); } \
  BUILTIN T sub_group_shuffle_up(T value, uint by) { return sub_group_shuffle(value, own_lane() - by); }      \
  BUILTIN T sub_group_shuffle_down(T value, uint by) { return sub_group_shuffle(value, own_lane() + by); }
EACH_TYPE(SHUFFLES)
