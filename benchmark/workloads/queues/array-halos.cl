// Steps of a five-point stencil on a grid larger than cache. Each tile needs its neighbours from the step before.
//! buffer even float 16777216
//! buffer odd float 16777216
//! repeat 4
//! launch relax 4096x4096 - even odd 4096 4096
//! launch relax 4096x4096 - odd even 4096 4096
//! check even
kernel void relax(global const float* from, global float* to, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), row = y * width;
  to[row + x] = 0.2f * (from[row + x] + from[row + max(x - 1, 0)] + from[row + min(x + 1, width - 1)] +
                        from[max(y - 1, 0) * width + x] + from[min(y + 1, height - 1) * width + x]);
}
