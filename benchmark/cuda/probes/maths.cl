// One call of a maths function in each kernel.
#define ID get_global_id(0)
kernel void bare(global float* x) { x[ID] += 1; }
kernel void of_sin(global float* x) { x[ID] = sin(x[ID]); }
kernel void of_exp(global float* x) { x[ID] = exp(x[ID]); }
kernel void of_log(global float* x) { x[ID] = log(x[ID]); }
kernel void of_tanh(global float* x) { x[ID] = tanh(x[ID]); }
kernel void of_pow(global float* x, global const float* y) { x[ID] = pow(x[ID], y[ID]); }
kernel void of_fmod(global float* x, global const float* y) { x[ID] = fmod(x[ID], y[ID]); }
kernel void of_half_sin(global float* x) { x[ID] = half_sin(x[ID]); }
kernel void of_double_log(global double* x) { x[ID] = log(x[ID]); }
kernel void of_double_rsqrt(global double* x) { x[ID] = rsqrt(x[ID]); }
