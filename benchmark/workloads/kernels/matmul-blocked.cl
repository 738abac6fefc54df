// A matrix product in which each work-item keeps a 4x4 block in float4s.
//! buffer a float 589824
//! buffer b float 589824
//! buffer c float 589824
//! launch matmul 192x192 16x8 a b c 192
//! check c
//* 192 589824^2
kernel void matmul(global const float4* a, global const float4* b, global float4* c, int n) {
  int col = get_global_id(0), row = get_global_id(1) * 4;
  float4 sum[4] = {0, 0, 0, 0};
  for (int k = 0; k < n; ++k) {
    float4 b0 = b[4 * k * n + col], b1 = b[(4 * k + 1) * n + col], b2 = b[(4 * k + 2) * n + col], b3 = b[(4 * k + 3) * n + col];
    for (int r = 0; r < 4; ++r) {
      float4 left = a[(row + r) * n + k];
      sum[r] += left.x * b0 + left.y * b1 + left.z * b2 + left.w * b3;
    }
  }
  for (int r = 0; r < 4; ++r) c[(row + r) * n + col] = sum[r];
}
