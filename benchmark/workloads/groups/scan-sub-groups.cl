// Prefix sums within each work-group, by sub-group scans. scan-local has the same results.
//! buffer values uint 1048576
//! buffer sums uint 1048576
//! launch scan_sub_groups 1048576 256 values sums
//! check sums
//* 1048576^2
kernel void scan_sub_groups(global const uint* values, global uint* sums) {
  local uint totals[256];
  uint sum = sub_group_scan_inclusive_add(values[get_global_id(0)]);
  totals[get_sub_group_id()] = sub_group_broadcast(sum, get_sub_group_size() - 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint before = 0;
  for (uint i = 0; i < get_sub_group_id(); ++i) before += totals[i];
  sums[get_global_id(0)] = before + sum;
}
