// There is a work-item for each element of the block.
kernel void scale(global ELEMENT* block, ulong plane_stride, ulong row_stride, int factor) {
  block[get_global_id(2) * plane_stride + get_global_id(1) * row_stride + get_global_id(0)] *= factor;
}
