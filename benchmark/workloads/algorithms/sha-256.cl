// SHA-256's compression of one block for each work-item, with random round constants.
//! buffer blocks uint 4194304
//! buffer k uint 64
//! buffer out uint 2097152
//! launch compress 262144 64 blocks k out
//! check out
#define ROR(x, n) rotate(x, 32u - n)
kernel void compress(global const uint* blocks, constant uint* k, global uint* out) {
  uint id = get_global_id(0), w[64], s[8];
  for (int i = 0; i < 16; i++) w[i] = blocks[id * 16 + i];
  for (int i = 16; i < 64; i++)
    w[i] = w[i - 16] + (ROR(w[i - 15], 7) ^ ROR(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (ROR(w[i - 2], 17) ^ ROR(w[i - 2], 19) ^ w[i - 2] >> 10);
  for (int i = 0; i < 8; i++) s[i] = k[i];
  for (int i = 0; i < 64; i++) {
    uint t = s[7] + (ROR(s[4], 6) ^ ROR(s[4], 11) ^ ROR(s[4], 25)) + bitselect(s[6], s[5], s[4]) + k[i] + w[i];
    uint u = (ROR(s[0], 2) ^ ROR(s[0], 13) ^ ROR(s[0], 22)) + bitselect(s[0], s[1], s[0] ^ s[2]);
    for (int j = 7; j > 0; j--) s[j] = s[j - 1];
    s[4] += t;
    s[0] = t + u;
  }
  for (int i = 0; i < 8; i++) out[id * 8 + i] = s[i];
}
