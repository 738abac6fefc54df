// The game of life on a torus.
//! buffer even uchar 1048576
//! buffer odd uchar 1048576
//! repeat 4
//! launch generation 1024x1024 - even odd 1024 1024
//! launch generation 1024x1024 - odd even 1024 1024
//! check even
//* 1024 1048576^2
kernel void generation(global const uchar* from, global uchar* to, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), around = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      if (dx || dy) around += from[(y + dy + height) % height * width + (x + dx + width) % width] & 1;
  to[y * width + x] = around == 3 || (around == 2 && (from[y * width + x] & 1));
}
