// A seven-point stencil in double precision, in small three-dimensional groups.
//! buffer a double 2097152
//! buffer b double 2097152
//! launch step_once 128x128x128 4x4x4 a b 128
//! launch step_once 128x128x128 4x4x4 b a 128
//! check a
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void step_once(global const double* a, global double* b, int n) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * n + y) * n + x;
  if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1) return;
  b[i] = 0.4 * a[i] + 0.1 * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n]);
}
