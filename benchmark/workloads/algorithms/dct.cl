// An 8x8 block transform, a group to a block.
//! buffer in float 4194304
//! buffer basis float 64
//! buffer out float 4194304
//! launch transform 2048x2048 8x8 in basis out local:256 2048
//! check out
kernel void transform(global const float* in, global const float* basis, global float* out, local float* half_done,
                      uint width) {
  uint i = get_local_id(0), j = get_local_id(1), corner = get_group_id(1) * 8 * width + get_group_id(0) * 8;
  float sum = 0;
  for (uint k = 0; k < 8; k++) sum += basis[j * 8 + k] * in[corner + k * width + i];
  half_done[j * 8 + i] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0;
  for (uint k = 0; k < 8; k++) sum += half_done[j * 8 + k] * basis[i * 8 + k];
  out[corner + j * width + i] = sum;
}
