// Bilinear rescaling of an RGBA image of bytes.
//! buffer in uchar 4194304
//! buffer out uchar 10240000
//! launch rescale 1600x1600 - in out 1024 1024 0.625
//! check out 0.01
kernel void rescale(global const uchar4* in, global uchar4* out, int width, int height, float step) {
  int x = get_global_id(0), y = get_global_id(1);
  float u = x * step, v = y * step;
  int x0 = (int)u, y0 = (int)v, x1 = min(x0 + 1, width - 1), y1 = min(y0 + 1, height - 1);
  float4 top = mix(convert_float4(in[y0 * width + x0]), convert_float4(in[y0 * width + x1]), u - x0);
  float4 bottom = mix(convert_float4(in[y1 * width + x0]), convert_float4(in[y1 * width + x1]), u - x0);
  out[y * get_global_size(0) + x] = convert_uchar4_sat_rte(mix(top, bottom, v - y0));
}
