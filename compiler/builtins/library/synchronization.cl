// Barriers, fences, and the functions that ask where a generic pointer points.
#include "generate.h"
#include "primitives.h"

// A fence instruction orders memory for the whole device. Within a group it is enough to keep the compiler from moving
// accesses on a CPU, and a block-wide fence on a GPU: the single-thread scope stands for that.
BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
  if (order == memory_order_relaxed) return;
  const bool leaves_group =
      (flags & CLK_GLOBAL_MEM_FENCE) && (scope == memory_scope_device || scope == memory_scope_all_svm_devices);
  if (!leaves_group) {
    __atomic_signal_fence(order == memory_order_seq_cst ? __ATOMIC_SEQ_CST : __ATOMIC_ACQ_REL);
  } else if (order == memory_order_seq_cst) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
  } else {
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
  }
}

// Programs for OpenCL 1.x have no other way to order global memory between groups, and use these for it.
BUILTIN void mem_fence(cl_mem_fence_flags flags) {
  atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
}
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

BUILTIN void barrier(cl_mem_fence_flags flags) { __heddle_barrier(); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __heddle_barrier(); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  const bool leaves_group = scope == memory_scope_device || scope == memory_scope_all_svm_devices;
  if (leaves_group) mem_fence(flags);
  __heddle_barrier();
  if (leaves_group) mem_fence(flags);
}

// Clang turns to_global, to_local and to_private into calls of these.
global void* __to_global(generic void* pointer) {
  return __heddle_is_local(pointer) || __heddle_is_private(pointer) ? NULL : (global void*)pointer;
}
local void* __to_local(generic void* pointer) { return __heddle_is_local(pointer) ? (local void*)pointer : NULL; }
private
void* __to_private(generic void* pointer) { return __heddle_is_private(pointer) ? (private void*)pointer : NULL; }

BUILTIN cl_mem_fence_flags get_fence(const generic void* pointer) {
  return __heddle_is_local(pointer) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
BUILTIN cl_mem_fence_flags get_fence(generic void* pointer) { return get_fence((const generic void*)pointer); }
