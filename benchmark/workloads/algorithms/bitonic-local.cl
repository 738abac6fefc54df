// Each group sorts 512 keys in local memory.
//! buffer keys uint 1048576
//! buffer out uint 1048576
//! launch sort 524288 256 keys out
//! check out
kernel void sort(global const uint* keys, global uint* out) {
  local uint s[512];
  uint t = get_local_id(0), base = get_group_id(0) * 512;
  s[t] = keys[base + t];
  s[t + 256] = keys[base + t + 256];
  for (uint size = 2; size <= 512; size <<= 1) {
    uint down = (t & (size / 2)) != 0;
    for (uint stride = size / 2; stride > 0; stride >>= 1) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint at = 2 * t - (t & (stride - 1));
      uint a = s[at], b = s[at + stride];
      if ((a > b) != down) {
        s[at] = b;
        s[at + stride] = a;
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[base + t] = s[t];
  out[base + t + 256] = s[t + 256];
}
