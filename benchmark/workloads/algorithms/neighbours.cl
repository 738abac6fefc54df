// The eight nearest of 2,048 points in 16 dimensions, for each query.
//! buffer queries float 65536
//! buffer points float 32768
//! buffer out float 4096
//! launch nearest 4096 64 queries points out 2048 16
//! check out
kernel void nearest(global const float* queries, global const float* points, global float* out, int n, int dims) {
  int q = get_global_id(0);
  float best[8];
  for (int k = 0; k < 8; k++) best[k] = INFINITY;
  for (int p = 0; p < n; p++) {
    float d = 0;
    for (int i = 0; i < dims; i++) {
      float e = queries[q * dims + i] - points[p * dims + i];
      d += e * e;
    }
    if (d >= best[7]) continue;
    int k = 7;
    for (; k > 0 && best[k - 1] > d; k--) best[k] = best[k - 1];
    best[k] = d;
  }
  out[q] = best[7];
}
