// The sum of each work-group, by a tree in local memory. sum-sub-groups has the same results.
//! buffer values uint 1048576
//! buffer sums uint 4096
//! launch sum_local 1048576 256 values sums
//! check sums
//* 4096^2 1048576^2
kernel void sum_local(global const uint* values, global uint* sums) {
  local uint partial[256];
  uint self = get_local_id(0);
  partial[self] = values[get_global_id(0)];
  for (uint reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < reach) partial[self] += partial[self + reach];
  }
  if (self == 0) sums[get_group_id(0)] = partial[0];
}
