; The local memory of work_group.cl. OpenCL C can declare local variables only inside kernels.
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"

@group_scratch = internal addrspace(3) global [129 x i64] undef, align 64

define spir_func ptr addrspace(3) @__heddle_group_scratch() nounwind willreturn memory(none) {
  ret ptr addrspace(3) @group_scratch
}
