// Short element-wise chains: the program waits after every three launches.
//! buffer x float 8388608
//! buffer y float 8388608
//! buffer t float 8388608
//! repeat 3
//! launch blend 8388608 - x y t 8388600
//! launch blend 8388608 - t x t 8388600
//! launch blend 8388608 - t y y 8388600
//! finish
//! check y
kernel void blend(global const float* a, global const float* b, global float* out, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = 0.5f * (a[i] + b[i]);
}
