// A plain matrix product that takes its row from dimension 0, and so its column from dimension 1.
//! buffer a float 262144
//! buffer b float 262144
//! buffer c float 262144
//! launch multiply 512x512 16x16 a b c 512
//! check c
kernel void multiply(global const float* a, global const float* b, global float* c, int n) {
  int row = get_global_id(0), column = get_global_id(1);
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}
