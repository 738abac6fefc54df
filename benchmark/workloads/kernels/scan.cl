// Prefix sums within groups, by doubling and by a tree.
//! buffer values uint 2097152
//! buffer sums uint 2097152
//! buffer tree_sums uint 2097152
//! launch scan_doubling 2097152 256 values sums
//! launch scan_tree 1048576 128 values tree_sums
//! check sums
//! check tree_sums
//* 1048576^2 2097152^2
kernel void scan_doubling(global const uint* values, global uint* sums) {
  local uint partial[256];
  int self = get_local_id(0);
  partial[self] = values[get_global_id(0)];
  for (int reach = 1; reach < get_local_size(0); reach *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = self >= reach ? partial[self - reach] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    partial[self] += before;
  }
  sums[get_global_id(0)] = partial[self];
}
kernel void scan_tree(global const uint* values, global uint* sums) {
  local uint tree[256];
  int self = get_local_id(0), i = get_global_id(0), step = 1;
  tree[2 * self] = values[2 * i];
  tree[2 * self + 1] = values[2 * i + 1];
  for (int active = 128; active > 0; active /= 2, step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < active) tree[step * (2 * self + 2) - 1] += tree[step * (2 * self + 1) - 1];
  }
  if (self == 0) tree[255] = 0;
  for (int active = 1; active < 256; active *= 2) {
    step /= 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < active) {
      int left = step * (2 * self + 1) - 1, right = left + step;
      uint carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sums[2 * i] = tree[2 * self];
  sums[2 * i + 1] = tree[2 * self + 1];
}
