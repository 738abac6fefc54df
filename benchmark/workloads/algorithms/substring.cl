// Counts the places where a pattern occurs in a text of four letters.
//! buffer text uchar 16777232
//! buffer pattern uchar 8
//! buffer count uint 1
//! launch find 16777216 256 text pattern count 8
//! check count
kernel void find(global const uchar* text, constant uchar* pattern, global uint* count, int length) {
  int start = get_global_id(0), i = 0;
  while (i < length && (text[start + i] & 3) == (pattern[i] & 3)) i++;
  if (i == length) atomic_inc(count);
}
