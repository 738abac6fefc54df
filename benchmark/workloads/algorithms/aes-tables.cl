// Rounds of a block cipher made of table look-ups, as software AES is. The tables and keys are random.
//! buffer blocks uint 1048576
//! buffer tables uint 1024
//! buffer keys uint 44
//! buffer out uint 1048576
//! launch encrypt 262144 - blocks tables keys out
//! check out
uint column(constant uint* t, uint a, uint b, uint c, uint d) {
  return t[a >> 24] ^ t[256 + (b >> 16 & 255)] ^ t[512 + (c >> 8 & 255)] ^ t[768 + (d & 255)];
}
kernel void encrypt(global const uint4* blocks, constant uint* t, constant uint4* keys, global uint4* out) {
  uint4 s = blocks[get_global_id(0)] ^ keys[0];
  for (int round = 1; round <= 10; round++)
    s = keys[round] ^ (uint4)(column(t, s.x, s.y, s.z, s.w), column(t, s.y, s.z, s.w, s.x),
                              column(t, s.z, s.w, s.x, s.y), column(t, s.w, s.x, s.y, s.z));
  out[get_global_id(0)] = s;
}
