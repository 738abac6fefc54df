// Passes of a bitonic sorting network: each work-item compares and swaps a pair.
//! buffer keys uint 2097152
//! launch sort_pass 1048576 - keys 4096 2048
//! launch sort_pass 1048576 - keys 4096 256
//! launch sort_pass 1048576 - keys 4096 32
//! launch sort_pass 1048576 - keys 4096 4
//! launch sort_pass 1048576 - keys 4096 1
//! launch sort_groups 1048576 256 keys local:1024
//! check keys
//* 2097152^2 1048576^2%2048
kernel void sort_pass(global uint* keys, uint size, uint reach) {
  uint t = get_global_id(0), i = 2 * t - (t & (reach - 1)), a = keys[i], b = keys[i + reach];
  if ((a > b) == ((i & size) == 0)) {
    keys[i] = b;
    keys[i + reach] = a;
  }
}
kernel void sort_groups(global uint* keys, local uint* mine) {
  uint self = get_local_id(0);
  mine[self] = keys[get_global_id(0)];
  for (uint size = 2; size <= get_local_size(0); size *= 2)
    for (uint reach = size / 2; reach > 0; reach /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint other = self ^ reach;
      if (other > self) {
        uint a = mine[self], b = mine[other];
        if ((a > b) == ((self & size) == 0)) {
          mine[self] = b;
          mine[other] = a;
        }
      }
    }
  barrier(CLK_LOCAL_MEM_FENCE);
  keys[get_global_id(0)] = mine[self];
}
