// A chain in which some launches read an array backwards, and one reads it both ways.
//! buffer x float 16777216
//! buffer s float 16777216
//! buffer t float 16777216
//! launch reverse 16777216 - x s
//! launch square 16777216 - s
//! launch fold 16777216 - s t
//! launch square 16777216 - t
//! launch reverse 16777216 - t s
//! launch square 16777216 - s
//! check s
kernel void reverse(global const float* a, global float* out) {
  out[get_global_id(0)] = a[get_global_size(0) - 1 - get_global_id(0)];
}
kernel void fold(global const float* a, global float* out) {
  size_t i = get_global_id(0);
  out[i] = 0.75f * a[i] + 0.25f * a[get_global_size(0) - 1 - i];
}
kernel void square(global float* a) { a[get_global_id(0)] *= a[get_global_id(0)]; }
