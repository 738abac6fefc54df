// A chain in which some launches rotate an array by a long way.
//! buffer x float 16777216
//! buffer s float 16777216
//! buffer t float 16777216
//! launch square 16777216 - x s
//! launch roll 16777216 - s t 5000000 16777216
//! launch square 16777216 - t s
//! launch roll 16777216 - s t 8388608 16777216
//! launch square 16777216 - t s
//! check s
kernel void square(global const float* a, global float* out) {
  size_t i = get_global_id(0);
  out[i] = a[i] * a[i] + 0.1f;
}
kernel void roll(global const float* a, global float* out, int by, int n) {
  int i = get_global_id(0);
  out[i] = 0.5f * a[i + by < n ? i + by : i + by - n];
}
