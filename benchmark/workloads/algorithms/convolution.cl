// A 7x7 filter from a tile in local memory, which the group loads with its border.
//! buffer in float 4194304
//! buffer weights float 49
//! buffer out float 4194304
//! launch convolve 2048x2048 16x16 in weights out 2048 2048
//! check out
#define R 3
#define SIDE (16 + 2 * R)
kernel void convolve(global const float* in, constant float* weights, global float* out, int width, int height) {
  local float tile[SIDE][SIDE];
  int lx = get_local_id(0), ly = get_local_id(1), x0 = get_group_id(0) * 16 - R, y0 = get_group_id(1) * 16 - R;
  for (int i = ly * 16 + lx; i < SIDE * SIDE; i += 256)
    tile[i / SIDE][i % SIDE] = in[clamp(y0 + i / SIDE, 0, height - 1) * width + clamp(x0 + i % SIDE, 0, width - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int j = 0; j <= 2 * R; j++)
    for (int i = 0; i <= 2 * R; i++) sum += weights[j * (2 * R + 1) + i] * tile[ly + j][lx + i];
  out[get_global_id(1) * width + get_global_id(0)] = sum;
}
