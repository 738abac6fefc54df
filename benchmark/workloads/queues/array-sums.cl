// Steps of conjugate gradients: element-wise updates and a three-point product, between dot products that are summed in
// two stages and used by the next launches.
//! buffer x float 8388608
//! buffer r float 8388608
//! buffer p float 8388608
//! buffer q float 8388608
//! buffer partial float 2048
//! buffer total float 1
//! repeat 2
//! launch product 8388608 - p q
//! launch dot_groups 131072 64 p q partial
//! launch sum_all 1 1 partial total
//! launch update 8388608 - x p total 1000.0
//! launch update 8388608 - r q total -1000.0
//! launch dot_groups 131072 64 r r partial
//! launch sum_all 1 1 partial total
//! launch update 8388608 - p r total 1000.0
//! check x
kernel void product(global const float* p, global float* q) {
  int i = get_global_id(0), last = get_global_size(0) - 1;
  q[i] = 2.5f * p[i] - p[max(i - 1, 0)] - p[min(i + 1, last)];
}
kernel void dot_groups(global const float* a, global const float* b, global float* partial) {
  local float sums[64];
  int j = get_local_id(0), first = get_group_id(0) * 4096 + j;
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum += a[first + 64 * k] * b[first + 64 * k];
  sums[j] = sum;
  for (int half_size = 32; half_size > 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (j < half_size) sums[j] += sums[j + half_size];
  }
  if (j == 0) partial[get_group_id(0)] = sums[0];
}
kernel void sum_all(global const float* partial, global float* total) {
  float sum = 0;
  for (int i = 0; i < 2048; ++i) sum += partial[i];
  *total = sum;
}
kernel void update(global float* y, global const float* x, global const float* total, float scale) {
  y[get_global_id(0)] += scale / *total * x[get_global_id(0)];
}
