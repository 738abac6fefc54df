// What the library leaves for each target to provide: see compiler/primitives.h.
#pragma once

#define LAUNCH_QUERY __attribute__((const, nothrow))

LAUNCH_QUERY ulong __heddle_local_id(uint dimension);
LAUNCH_QUERY ulong __heddle_local_size(uint dimension);
LAUNCH_QUERY ulong __heddle_group_id(uint dimension);
LAUNCH_QUERY ulong __heddle_global_id(uint dimension);
LAUNCH_QUERY ulong __heddle_enqueued_local_size(uint dimension);
LAUNCH_QUERY ulong __heddle_group_count(uint dimension);
LAUNCH_QUERY ulong __heddle_global_size(uint dimension);
LAUNCH_QUERY ulong __heddle_global_offset(uint dimension);
LAUNCH_QUERY uint __heddle_dimensions(void);
LAUNCH_QUERY global uchar* __heddle_printf_buffer(void);
LAUNCH_QUERY bool __heddle_is_local(const generic void* pointer);
LAUNCH_QUERY bool __heddle_is_private(const generic void* pointer);
LAUNCH_QUERY uint __heddle_sub_group_size(void);
LAUNCH_QUERY uint __heddle_sub_group_id(void);
LAUNCH_QUERY uint __heddle_sub_group_lane(void);

__attribute__((convergent)) void __heddle_barrier(void);
__attribute__((convergent)) void __heddle_sub_group_barrier(bool by_all);
__attribute__((convergent)) uint __heddle_shuffle(uint value, uint lane, bool by_all);
__attribute__((convergent)) ulong __heddle_shuffle_long(ulong value, uint lane, bool by_all);
__attribute__((convergent)) uint __heddle_ballot(bool predicate, bool by_all);

// The calling work-item's place in its group, and the size of that group, in one dimension.
static inline uint item_in_group(void) {
  return ((uint)__heddle_local_id(2) * (uint)__heddle_local_size(1) + (uint)__heddle_local_id(1)) *
             (uint)__heddle_local_size(0) +
         (uint)__heddle_local_id(0);
}

static inline uint items_in_group(void) {
  return (uint)__heddle_local_size(0) * (uint)__heddle_local_size(1) * (uint)__heddle_local_size(2);
}
