// Built with -cl-std=CL3.0 -cl-kernel-arg-info -D OFFSET=7.
constant int primes[6] = {2, 3, 5, 7, 11, 13};
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
global uint tickets = 40;

typedef struct {
  char small;
  long large;
  short steps[3];
  float4 weights;
} Settings;

int halvings(int n) {
  int count = 0;
  for (; n > 1; n /= 2) ++count;
  return count;
}

kernel void look_up(global int* out, constant int* factors) {
  int i = get_global_id(0);
  switch (i % 3) {
    case 0: out[i] = primes[i % 6] * factors[i % 4]; break;
    case 1: out[i] = halvings(i) + OFFSET; break;
    default: out[i] = -i;
  }
}

kernel __attribute__((reqd_work_group_size(16, 1, 1)))
void sum_groups(global const uint* in, local uint* partial, global uint* sums, volatile global uint* total) {
  local uint mirrored[16];
  size_t self = get_local_id(0);
  mirrored[15 - self] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  partial[self] = mirrored[self] * self;
  for (size_t reach = 8; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < reach) partial[self] += partial[self + reach];
  }
  if (self == 0) atomic_add(total, sums[get_group_id(0)] = partial[0]);
}

kernel void apply(char before, Settings settings, global long* out) {
  int i = get_global_id(0);
  out[i] = before + settings.small + settings.large * i + settings.steps[i % 3] +
           (long)dot(settings.weights, (float4)(i, 1, 2, 4));
}

kernel void compute(global const float* in, global double* reals, global uchar4* bytes) {
  int i = get_global_id(0);
  float4 x = vload4(i, in);
  reals[i] = exp((double)x.x / 64) + sqrt(x.y) * sin(x.z);
  bytes[i] = convert_uchar4_sat(x.wzyx * 3 - 20);
}

kernel void shift_image(read_only image2d_t from, sampler_t wrapping, write_only image2d_t to) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float2 below = (convert_float2(at) + (float2)(0.5f, 1.5f)) / convert_float2(get_image_dim(from));
  write_imageui(to, at, read_imageui(from, nearest, at + (int2)(1, 0)) + 1000 * read_imageui(from, wrapping, below));
}

kernel void rank_in_group(global int* out) {
  out[get_global_id(0)] = work_group_scan_inclusive_add((int)get_global_id(0)) + sub_group_reduce_add(1) -
                          get_sub_group_size();
}

kernel void take_ticket(global uint* out) { *out = tickets++; }

kernel void greet(int number, float real) { printf("%s %04d %.2f %v2hlx\n", "saved", number, real, (uint2)(10, 255)); }
