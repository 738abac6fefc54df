// The sum of each work-group, by sub-group reductions. sum-local has the same results.
//! buffer values uint 1048576
//! buffer sums uint 4096
//! launch sum_sub_groups 1048576 256 values sums
//! check sums
//* 4096^2 1048576^2
kernel void sum_sub_groups(global const uint* values, global uint* sums) {
  local uint totals[256];
  uint total = sub_group_reduce_add(values[get_global_id(0)]);
  if (get_sub_group_local_id() == 0) totals[get_sub_group_id()] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_sub_group_id() != 0) return;
  total = 0;
  for (uint i = get_sub_group_local_id(); i < get_num_sub_groups(); i += get_sub_group_size()) total += totals[i];
  total = sub_group_reduce_add(total);
  if (get_sub_group_local_id() == 0) sums[get_group_id(0)] = total;
}
