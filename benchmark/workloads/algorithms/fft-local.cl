// Each group transforms 512 points in local memory, from bit-reversed order.
//! buffer in float 2097152
//! buffer out float 2097152
//! launch fft 524288 256 in out
//! check out
uint reversed(uint x) {
  uint r = 0;
  for (int bit = 0; bit < 9; bit++) r = r << 1 | (x >> bit & 1);
  return r;
}
kernel void fft(global const float2* in, global float2* out) {
  local float2 s[512];
  int t = get_local_id(0), base = get_group_id(0) * 512;
  s[reversed(t)] = in[base + t];
  s[reversed(t + 256)] = in[base + t + 256];
  for (int span = 1; span < 512; span *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int k = t & (span - 1), at = (t - k) * 2 + k;
    float angle = -M_PI_F * k / span, c = cos(angle), n = sin(angle);
    float2 a = s[at], b = s[at + span];
    b = (float2)(b.x * c - b.y * n, b.x * n + b.y * c);
    s[at] = a + b;
    s[at + span] = a - b;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[base + t] = s[t];
  out[base + t + 256] = s[t + 256];
}
