// Steps of a shortest-path relaxation, and a compaction through a global counter.
//! buffer distance uint 262144
//! buffer values float 2097152
//! buffer kept float 2097152
//! buffer count uint 1
//! launch relax 512x512 16x16 distance 512 3
//! launch relax 512x512 16x16 distance 512 100
//! launch relax 512x512 16x16 distance 512 200
//! launch relax 512x512 16x16 distance 512 300
//! launch clear 1 1 count
//! launch compact 2097152 - values kept count
//! check distance
//! check count
//* 3 100 200 300 512 262144^2 2097152^2
kernel void relax(global uint* distance, uint n, uint via) {
  uint x = get_global_id(0), y = get_global_id(1), around = distance[y * n + via] / 2 + distance[via * n + x] / 2;
  if (x != via && y != via && around < distance[y * n + x]) distance[y * n + x] = around;
}
kernel void clear(global uint* count) { *count = 0; }
kernel void compact(global const float* values, global float* kept, global uint* count) {
  float value = values[get_global_id(0)];
  if (value < 0.25f) kept[atomic_inc(count)] = value;
}
