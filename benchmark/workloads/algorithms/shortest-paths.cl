// Steps of Floyd and Warshall's algorithm.
//! buffer d float 1048576
//! launch relax 1024x1024 16x16 d 1024 3
//! launch relax 1024x1024 16x16 d 1024 400
//! launch relax 1024x1024 16x16 d 1024 77
//! launch relax 1024x1024 16x16 d 1024 1000
//! repeat 8
//! check d
kernel void relax(global float* d, uint n, uint k) {
  uint x = get_global_id(0), y = get_global_id(1);
  float through = d[y * n + k] + d[k * n + x];
  if (through < d[y * n + x]) d[y * n + x] = through;
}
