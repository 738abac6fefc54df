// The edit distance between pairs of 32-letter words, with a row of the table in a private array.
//! buffer words uchar 1048576
//! buffer out uint 16384
//! launch distance_of 16384 - words out 32
//! check out
kernel void distance_of(global const uchar* words, global uint* out, int n) {
  global const uchar *a = words + get_global_id(0) * 2 * n, *b = a + n;
  int row[65];
  for (int j = 0; j <= n; j++) row[j] = j;
  for (int i = 1; i <= n; i++) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= n; j++) {
      int above = row[j];
      row[j] = min(min(above, row[j - 1]) + 1, diagonal + ((a[i - 1] & 3) != (b[j - 1] & 3)));
      diagonal = above;
    }
  }
  out[get_global_id(0)] = row[n];
}
