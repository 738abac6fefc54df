// RGBA to grey, then a Sobel filter, on bytes.
//! buffer colour uchar 16777216
//! buffer grey uchar 4194304
//! buffer edges uchar 4194304
//! launch to_grey 4194304 - colour grey
//! launch sobel 2048x2048 16x16 grey edges 2048 2048
//! check edges
//* 2048 4194304^2 16777216^2
kernel void to_grey(global const uchar4* colour, global uchar* grey) {
  uint4 c = convert_uint4(colour[get_global_id(0)]);
  grey[get_global_id(0)] = (77 * c.x + 150 * c.y + 29 * c.z) >> 8;
}
kernel void sobel(global const uchar* in, global uchar* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) {
    out[i] = 0;
    return;
  }
  int across = in[i - width + 1] + 2 * in[i + 1] + in[i + width + 1] - in[i - width - 1] - 2 * in[i - 1] - in[i + width - 1];
  int down = in[i + width - 1] + 2 * in[i + width] + in[i + width + 1] - in[i - width - 1] - 2 * in[i - width] - in[i - width + 1];
  out[i] = convert_uchar_sat(abs(across) + abs(down));
}
