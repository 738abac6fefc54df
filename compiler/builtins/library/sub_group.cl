// Sub-groups. Each is a single work-item, on every target: a kernel sees the same wherever it runs, and shuffles work
// under any control flow.
#include "collective.h"

BUILTIN uint get_sub_group_size(void) { return 1; }
BUILTIN uint get_max_sub_group_size(void) { return 1; }
BUILTIN uint get_sub_group_local_id(void) { return 0; }
BUILTIN uint get_sub_group_id(void) { return (uint)get_local_linear_id(); }
BUILTIN uint get_num_sub_groups(void) { return (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2)); }
BUILTIN uint get_enqueued_num_sub_groups(void) {
  return (uint)(get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2));
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) {}
BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  atomic_work_item_fence(flags, memory_order_acq_rel, scope);
}

BUILTIN int sub_group_all(int predicate) { return predicate != 0; }
BUILTIN int sub_group_any(int predicate) { return predicate != 0; }

#define COLLECTIVES(T, operation, identity)                                 \
  BUILTIN T sub_group_reduce_##operation(T value) { return value; }         \
  BUILTIN T sub_group_scan_inclusive_##operation(T value) { return value; } \
  BUILTIN T sub_group_scan_exclusive_##operation(T value) { return identity; }

// The only work-item that can be named is the caller.
#define EXCHANGE(T, name) \
  BUILTIN T name(T value, uint other) { return value; }

#define FUNCTIONS(T) EACH_OPERATION(COLLECTIVES, T) EXCHANGE(T, sub_group_broadcast)
EACH_WIDE_TYPE(FUNCTIONS)
EACH_TYPE(EXCHANGE, sub_group_shuffle)
EACH_TYPE(EXCHANGE, sub_group_shuffle_xor)
EACH_TYPE(EXCHANGE, sub_group_shuffle_up)
EACH_TYPE(EXCHANGE, sub_group_shuffle_down)
