// Clang makes this into the modules that the SPIR-V reader's fuzz target and its mutation test start from.
typedef struct {
  char tag;
  float4 weights;
  global int* counts;
} Settings;

constant short table[] = {3, 1, 4, 1};
constant sampler_t nearest = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
global long total;

static float weigh(const Settings* settings, int i) { return settings->weights[i & 3] * table[i % 4]; }

kernel void numbers(global float4* data, Settings settings, int n) {
  float own[8];
  for (int i = 0; i < n; ++i) own[i & 7] = weigh(&settings, i);
  float4 x = data[get_global_id(0)], whole;
  switch (convert_uchar_sat_rte(x.y)) {
    case 1: x = fract(x, &whole) + whole.wzyx; break;
    case 7: x.x = own[n >> 2]; break;
    default: x = vload4(n, (global float*)data);
  }
  data[get_global_id(0)] = isnan(x.x) ? (float4)(clz(n)) : fmax(x, 1);
}

__attribute__((reqd_work_group_size(8, 1, 1))) kernel void groups(global int* data, local int* given) {
  local int shared[8];
  event_t copied = async_work_group_copy(given, data, 8, 0);
  wait_group_events(1, &copied);
  shared[get_local_id(0)] = work_group_reduce_add(given[1]) + sub_group_broadcast(given[2], 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (atomic_cmpxchg(data, shared[1], 2) == 5) total += printf("%d %s", atomic_inc(shared), "x");
}

kernel void images(read_only image2d_t from, write_only image2d_t to) {
  const int2 at = (int2)(get_global_id(0), get_image_height(from));
  write_imageui(to, at, convert_uint4(read_imagef(from, nearest, at)));
}
