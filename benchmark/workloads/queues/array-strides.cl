// A chain as PyOpenCL's arrays issue it: a few work-items each step through the arrays by the size of the range.
//! buffer x float 8388608
//! buffer y float 8388608
//! buffer s float 8388608
//! buffer t float 8388608
//! launch axpb 8192 128 s 2.0 x 0.5 8388608
//! launch multiply 8192 128 t s y 8388608
//! launch axpbyz 8192 128 s 0.5 t 0.25 x 8388608
//! launch multiply 8192 128 t s s 8388608
//! check t
#define EACH for (long i = get_global_id(0); i < n; i += get_global_size(0))
kernel void axpb(global float* z, float a, global const float* x, float b, int n) { EACH z[i] = a * x[i] + b; }
kernel void multiply(global float* z, global const float* x, global const float* y, int n) { EACH z[i] = x[i] * y[i]; }
kernel void axpbyz(global float* z, float a, global const float* x, float b, global const float* y, int n) {
  EACH z[i] = a * x[i] + b * y[i];
}
