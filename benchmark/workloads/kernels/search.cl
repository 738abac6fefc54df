// A binary search for each work-item, and a search for a word in bytes.
//! buffer sorted uint 262144
//! buffer wanted uint 524288
//! buffer places uint 524288
//! buffer text uchar 8388864
//! buffer word uchar 16
//! buffer found uchar 8388608
//! setup fill_sorted 262144 - sorted
//! launch bisect 524288 - sorted 262144 wanted places
//! launch match 8388608 - text word 6 found
//! check places
//! check found
//* 524288^2 8388608^2 8388608^2+256
kernel void fill_sorted(global uint* sorted) { sorted[get_global_id(0)] = get_global_id(0) * 16384 + sorted[get_global_id(0)] % 16384; }
kernel void bisect(global const uint* sorted, int count, global const uint* wanted, global uint* places) {
  uint key = wanted[get_global_id(0)];
  int low = 0, high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  places[get_global_id(0)] = low;
}
kernel void match(global const uchar* text, constant uchar* word, int length, global uchar* found) {
  int i = get_global_id(0), same = 0;
  while (same < length && (text[i + same] & 3) == (word[same] & 3)) ++same;
  found[i] = same;
}
