// Features of the language that need more than a translation, instruction by instruction.
// options: -cl-mad-enable
#define ID get_global_id(0)
typedef struct {
  float weights[32];
} Filter;
constant float taps[8] = {1, 7, 21, 35, 36, 22, 8, 2};

kernel void contraction(global float* x, float a, float b) {
  float t = x[ID];
  for (int j = 0; j < 16; ++j) {
    t *= a;
    t += b;
  }
  x[ID] = t;
}
kernel void struct_argument(global float* x, Filter filter, int j) { x[ID] *= filter.weights[j]; }
kernel void constant_table(global float* x, int j) { x[ID] *= taps[j]; }
kernel void constant_argument(global float* x, constant float* weights, int j) { x[ID] *= weights[j]; }
kernel void exchanges(global uint* x) { x[ID] = atomic_cmpxchg(x, 0, atomic_xchg(x + 1, 1)); }
kernel void natives(global float* x) { x[ID] = native_exp(native_sin(x[ID])); }
