// Prefix sums within each work-group, by doubling in local memory. scan-sub-groups has the same results.
//! buffer values uint 1048576
//! buffer sums uint 1048576
//! launch scan_local 1048576 256 values sums
//! check sums
//* 1048576^2
kernel void scan_local(global const uint* values, global uint* sums) {
  local uint partial[256];
  int self = get_local_id(0);
  partial[self] = values[get_global_id(0)];
  for (int reach = 1; reach < get_local_size(0); reach *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = self >= reach ? partial[self - reach] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    partial[self] += before;
  }
  sums[get_global_id(0)] = partial[self];
}
