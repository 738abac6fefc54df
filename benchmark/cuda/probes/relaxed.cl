// Maths functions where accuracy may be traded for speed.
// options: -cl-fast-relaxed-math -cl-denorms-are-zero
// nvcc: --use_fast_math
#define ID get_global_id(0)
kernel void of_sin(global float* x) { x[ID] = sin(x[ID]); }
kernel void of_exp(global float* x) { x[ID] = exp(x[ID]); }
kernel void of_log(global float* x) { x[ID] = log(x[ID]); }
kernel void of_powr(global float* x, global const float* y) { x[ID] = powr(x[ID], y[ID]); }
kernel void quotient(global float* x, global const float* y) { x[ID] /= sqrt(y[ID]); }
