// Blelloch's work-efficient scan: up a tree in local memory, and down again.
//! buffer in uint 4194304
//! buffer out uint 4194304
//! launch scan 2097152 256 in out local:2048
//! check out
kernel void scan(global const uint* in, global uint* out, local uint* s) {
  int t = get_local_id(0), n = 2 * get_local_size(0), g = get_global_id(0), offset = 1;
  s[2 * t] = in[2 * g];
  s[2 * t + 1] = in[2 * g + 1];
  for (int d = n >> 1; d > 0; d >>= 1, offset *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < d) s[offset * (2 * t + 2) - 1] += s[offset * (2 * t + 1) - 1];
  }
  if (t == 0) s[n - 1] = 0;
  for (int d = 1; d < n; d *= 2) {
    offset >>= 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < d) {
      int a = offset * (2 * t + 1) - 1, b = offset * (2 * t + 2) - 1;
      uint left = s[a];
      s[a] = s[b];
      s[b] += left;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[2 * g] = s[2 * t];
  out[2 * g + 1] = s[2 * t + 1];
}
