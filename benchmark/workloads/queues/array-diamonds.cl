// An expression with shared parts, as array libraries issue it: two launches that do not depend on each other, and
// results that fork and join again.
//! buffer x float 8388608
//! buffer y float 8388608
//! buffer p float 8388608
//! buffer q float 8388608
//! buffer r float 8388608
//! launch scale 8388608 - x 0.5 p
//! launch scale 8388608 - y 0.25 q
//! launch add 8388608 - p q r
//! launch multiply 8388608 - r x p
//! launch multiply 8388608 - r y q
//! launch add 8388608 - p q r
//! check r
kernel void scale(global const float* a, float factor, global float* out) {
  out[get_global_id(0)] = factor * a[get_global_id(0)];
}
kernel void add(global const float* a, global const float* b, global float* out) {
  size_t i = get_global_id(0);
  out[i] = a[i] + b[i];
}
kernel void multiply(global const float* a, global const float* b, global float* out) {
  size_t i = get_global_id(0);
  out[i] = a[i] * b[i];
}
