// A dot product in which each work-item strides over the whole array, as on a GPU.
//! buffer a float 8388608
//! buffer b float 8388608
//! buffer partial float 64
//! launch dot_product 8192 128 a b partial local:512 8388608
//! check partial
kernel void dot_product(global const float* a, global const float* b, global float* partial, local float* s, uint n) {
  uint t = get_local_id(0);
  float sum = 0;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
  s[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);  // Not needed, but PoCL gives other sums without it.
  for (uint step = 1; step < get_local_size(0); step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t % (2 * step) == 0) s[t] += s[t + step];
  }
  if (t == 0) partial[get_group_id(0)] = s[0];
}
