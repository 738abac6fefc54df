// Sphere tracing of a distance field, with a shadow ray.
//! buffer shade float 262144
//! launch march 512x512 8x8 shade
//! check shade 0.02
//* 512 262144^2
float scene(float3 p) {
  float3 cell = p - 4.0f * floor(0.25f * p) - 2.0f;
  return fmin(length(cell) - 0.9f, p.y + 1.5f);
}
float trace(float3 from, float3 direction) {
  float t = 0.05f;
  for (int step = 0; step < 96; ++step) {
    float d = scene(from + t * direction);
    if (d < 0.002f) return t;
    t += d;
    if (t > 30.0f) break;
  }
  return -1.0f;
}
kernel void march(global float* shade) {
  int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
  float3 direction = normalize((float3)(2.0f * x / side - 1.0f, 2.0f * y / side - 1.0f, 1.5f));
  float t = trace(0, direction), light = 0.2f;
  if (t > 0) light = (trace(t * direction, normalize((float3)(1, 2, -1))) < 0 ? 1.0f : 0.4f) * exp(-0.05f * t);
  shade[y * side + x] = light;
}
