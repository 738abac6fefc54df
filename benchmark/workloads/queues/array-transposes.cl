// A chain that cannot be tiled: each tile of a launch needs every tile of the one before.
//! buffer even float 4194304
//! buffer odd float 4194304
//! repeat 3
//! launch transpose 2048x2048 16x16 even odd 2048
//! launch transpose 2048x2048 16x16 odd even 2048
//! check even
kernel void transpose(global const float* from, global float* to, int n) {
  local float tile[16][17];
  int lx = get_local_id(0), ly = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  tile[ly][lx] = from[(top + ly) * n + left + lx];
  barrier(CLK_LOCAL_MEM_FENCE);
  to[(left + ly) * n + top + lx] = 0.5f * tile[lx][ly] + 0.25f;
}
