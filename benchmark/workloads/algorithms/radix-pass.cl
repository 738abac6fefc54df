// One pass of a radix sort within each group: a scan of flags for each of four bits, and a scatter.
//! buffer keys uint 1048576
//! buffer out uint 1048576
//! launch split 1048576 128 keys out
//! check out
kernel void split(global const uint* keys, global uint* out) {
  local uint sums[128], sorted[128];
  uint t = get_local_id(0), key = keys[get_global_id(0)];
  for (int bit = 0; bit < 4; bit++) {
    uint zero = !(key >> bit & 1);
    sums[t] = zero;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = 1; reach < 128; reach *= 2) {
      uint before = t >= reach ? sums[t - reach] : 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      sums[t] += before;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    sorted[zero ? sums[t] - 1 : sums[127] + t - sums[t]] = key;
    barrier(CLK_LOCAL_MEM_FENCE);
    key = sorted[t];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = key;
}
