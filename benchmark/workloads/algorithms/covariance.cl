// The products of every pair of a matrix's rows.
//! buffer a float 262144
//! buffer c float 262144
//! launch products 512x512 - a c 512
//! check c
kernel void products(global const float* a, global float* c, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[y * n + k] * a[x * n + k];
  c[y * n + x] = sum;
}
