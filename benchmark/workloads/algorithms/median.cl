// A 5x5 median of bytes, by sorting a private array.
//! buffer in uchar 262144
//! buffer out uchar 262144
//! launch median 512x512 - in out 512 512
//! check out
kernel void median(global const uchar* in, global uchar* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), n = 0;
  uchar window[25];
  for (int j = -2; j <= 2; j++)
    for (int i = -2; i <= 2; i++) {
      uchar value = in[clamp(y + j, 0, height - 1) * width + clamp(x + i, 0, width - 1)];
      int at = n++;
      for (; at > 0 && window[at - 1] > value; at--) window[at] = window[at - 1];
      window[at] = value;
    }
  out[y * width + x] = window[12];
}
