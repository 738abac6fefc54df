// Sharpening an image: the launches of the chain have different ranges, group sizes and element types.
//! buffer colours uchar 33554432
//! buffer grey float 8388608
//! buffer bright float 8388608
//! buffer small float 2097152
//! buffer result uchar 8388608
//! launch to_grey 8388608 256 colours grey
//! launch brighten 2097152 64 grey bright
//! launch shrink 2048x1024 16x16 bright small
//! launch sharpen 4096x2048 16x16 small bright grey
//! launch to_bytes 8388608 - grey result
//! check grey
kernel void to_grey(global const uchar4* colours, global float* grey) {
  float4 colour = convert_float4(colours[get_global_id(0)]);
  grey[get_global_id(0)] = (colour.x + colour.y + colour.z) / 765;
}
kernel void brighten(global const float4* a, global float4* out) {
  out[get_global_id(0)] = 0.9f * a[get_global_id(0)] + 0.05f;
}
kernel void shrink(global const float* a, global float* out) {
  int x = get_global_id(0), y = get_global_id(1), i = 2 * y * 4096 + 2 * x;
  out[y * 2048 + x] = 0.25f * (a[i] + a[i + 1] + a[i + 4096] + a[i + 4097]);
}
kernel void sharpen(global const float* small, global const float* a, global float* out) {
  int x = get_global_id(0), y = get_global_id(1);
  out[y * 4096 + x] = 1.5f * a[y * 4096 + x] - 0.5f * small[y / 2 * 2048 + x / 2];
}
kernel void to_bytes(global const float* a, global uchar* out) {
  out[get_global_id(0)] = convert_uchar_sat(255 * a[get_global_id(0)]);
}
