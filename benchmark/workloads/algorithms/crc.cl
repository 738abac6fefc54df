// A table-driven checksum of each 256-byte record.
//! buffer data uchar 16777216
//! buffer table uint 256
//! buffer sums uint 65536
//! launch crc 65536 64 data table sums 256
//! check sums
kernel void crc(global const uchar* data, global const uint* table, global uint* sums, int length) {
  global const uchar* record = data + get_global_id(0) * length;
  uint sum = ~0u;
  for (int i = 0; i < length; i++) sum = table[(sum ^ record[i]) & 255] ^ sum >> 8;
  sums[get_global_id(0)] = ~sum;
}
