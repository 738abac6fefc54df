// read_imagef, read_imagei and read_imageui. Reading outside an image gives the border colour, whatever the sampler.
#include "half.h"
#include "image.h"
#include "instructions.h"

#define ADDRESSING_MASK 0xe

// The channels in the order of memory, each in the low bits of its word. Outside the image they are all zero, which
// every format turns into its own border colour.
HELPER uint4 load_channels(Image image, int3 at, bool is_clamped) {
  uint4 words = 0;
  if (is_clamped || is_inside(image, at)) {
    const global void* row = row_at(image, at);
    const uint bytes = pixel_bytes(image);
    if (bytes == 4) {
      words.x = ((const global uint*)row)[at.x];
    } else if (bytes == 1) {
      words.x = ((const global uchar*)row)[at.x];
    } else if (bytes == 2) {
      words.x = ((const global ushort*)row)[at.x];
    } else if (bytes == 8) {
      words.xy = ((const global TwoWords*)row)[at.x];
    } else {
      words = ((const global FourWords*)row)[at.x];
    }
  }
  if (channel_bytes(image) == 4) return words;
  const int4 topmost =
      as_int4(channel_bytes(image) == 1 ? words.xxxx << (uint4)(24, 16, 8, 0) : words.xxyy << (uint4)(16, 0, 16, 0));
  const int unused_bits = 32 - 8 * channel_bytes(image);
  return as_uint4(topmost >> unused_bits) & (has_type(image, SIGNED_TYPES) ? ~0u : ~0u >> unused_bits);
}

// From the order of memory to red, green, blue and alpha. The channels that a pixel lacks are zero.
HELPER uint4 to_rgba(Image image, uint4 c, uint one) {
  if (has_order(image, ORDER(RGBA) | ORDER(sRGBA))) return c;
  if (has_order(image, ORDER(R) | ORDER(RG) | ORDER(RGB) | ORDER(DEPTH))) return (uint4)(c.xyz, one);
  if (has_order(image, ORDER(BGRA) | ORDER(sBGRA))) return c.zyxw;
  if (has_order(image, ORDER(ABGR) | ORDER(A))) return c.wzyx;
  if (has_order(image, ORDER(ARGB))) return c.yzwx;
  if (has_order(image, ORDER(RA))) return c.xzwy;
  return (uint4)(c.xxx, has_order(image, ORDER(INTENSITY)) ? c.x : one);
}

HELPER float from_srgb(float c) { return c <= 0.04045f ? c / 12.92f : powr((c + 0.055f) / 1.055f, 2.4f); }

RARE float4 decode_rare(uint type, uint4 channels) {
  if (type != CLK_UNORM_INT8) {
    const uint3 limits = packed_limits(type);
    return (float4)(convert_float3((uint3)channels.x >> packed_shifts(type) & limits) / convert_float3(limits), 0);
  }
  float4 color = convert_float4(channels) / 255;
#pragma nounroll
  for (int i = 0; i < 3; ++i) color.xyz = (float3)(color.yz, from_srgb(color.x));
  return color;
}

HELPER float4 load_floats(Image image, int3 at, bool is_clamped) {
  const uint4 c = load_channels(image, at, is_clamped);
  if (image->type == CLK_FLOAT) return as_float4(c);
  if (image->type == CLK_HALF_FLOAT) return (float4)(from_half(c.x), from_half(c.y), from_half(c.z), from_half(c.w));
  if (has_order(image, ORDER(RGB) | ORDER(sRGBA) | ORDER(sBGRA))) return decode_rare(image->type, c);
  return max(convert_float4(as_int4(c)) * (1.0f / channel_limit(image)), -1.0f);
}

HELPER float4 to_rgba(Image image, float4 c) { return as_float4(to_rgba(image, as_uint4(c), as_uint(1.0f))); }

float4 __heddle_read_floats(Image image, int3 at, bool is_clamped) {
  return to_rgba(image, load_floats(image, at, is_clamped));
}
uint4 __heddle_read_integers(Image image, int3 at, bool is_clamped) {
  return to_rgba(image, load_channels(image, at, is_clamped), 1);
}

// A coordinate in pixels, with the repeats taken out, and small enough to become an int.
HELPER float in_pixels(float s, int size, uint sampler) {
  const uint addressing = sampler & ADDRESSING_MASK;
  if (addressing == CLK_ADDRESS_REPEAT) s -= floor(s);
  if (addressing == CLK_ADDRESS_MIRRORED_REPEAT) s = fabs(s - 2 * rint(s / 2));
  return clamp(sampler & CLK_NORMALIZED_COORDS_TRUE ? s * size : s, -0x1p30f, 0x1p30f);
}

HELPER int address(int i, int size, uint sampler) {
  const uint addressing = sampler & ADDRESSING_MASK;
  if (addressing == CLK_ADDRESS_REPEAT) return i < 0 ? i + size : i >= size ? i - size : i;
  return addressing == CLK_ADDRESS_CLAMP ? i : clamp(i, 0, size - 1);
}

// Whether `address` leaves every coordinate within the image.
HELPER bool clamps(uint sampler) {
  return (sampler & ADDRESSING_MASK) != CLK_ADDRESS_REPEAT && (sampler & ADDRESSING_MASK) != CLK_ADDRESS_CLAMP;
}

// Addresses the dimensions that the image has, and clamps the layer of an array.
HELPER int3 address(Image image, int3 at, uint sampler, int dimensions) {
  return (int3)(address(at.x, image->width, sampler), dimensions > 1 ? address(at.y, image->height, sampler) : 0,
                dimensions > 2 ? address(at.z, image->depth, sampler) : min(max(at.z, 0), image->layers - 1));
}

HELPER float3 in_pixels(Image image, float3 at, uint sampler, int dimensions) {
  return (float3)(in_pixels(at.x, image->width, sampler), dimensions > 1 ? in_pixels(at.y, image->height, sampler) : 0,
                  dimensions > 2 ? in_pixels(at.z, image->depth, sampler) : rint(clamp(at.z, 0.0f, 0x1p30f)));
}

BUILTIN int3 __heddle_nearest_pixel(Image image, uint sampler, int3 at, int dimensions) {
  return address(image, at, sampler, dimensions);
}
BUILTIN int3 __heddle_nearest_pixel(Image image, uint sampler, float3 at, int dimensions) {
  return address(image, convert_int3(floor(in_pixels(image, at, sampler, dimensions))), sampler, dimensions);
}

BUILTIN float4 __heddle_sample_floats(Image image, uint sampler, int3 at, int dimensions) {
  return __heddle_read_floats(image, address(image, at, sampler, dimensions), clamps(sampler));
}

// One loop serves both filters and all dimensions, so that a call holds one copy of the code that reads a pixel.
BUILTIN float4 __heddle_sample_floats(Image image, uint sampler, float3 at, int dimensions) {
  const bool is_linear = sampler & CLK_FILTER_LINEAR;
  const float3 half_pixel = (float3)(0.5f, dimensions > 1 ? 0.5f : 0, dimensions > 2 ? 0.5f : 0);
  const float3 u = in_pixels(image, at, sampler, dimensions) - (is_linear ? half_pixel : 0);
  const float3 fraction = u - floor(u);
  float4 color = 0;
  int corner = is_linear ? 1 << dimensions : 1;
#pragma nounroll
  do {
    --corner;
    const int3 step = (int3)(corner & 1, corner >> 1 & 1, corner >> 2);
    const int3 corner_at = address(image, convert_int3(floor(u)) + step, sampler, dimensions);
    const float4 pixel = load_floats(image, corner_at, clamps(sampler));
    const float3 weights = step != 0 ? fraction : 1 - fraction;
    color = is_linear ? color + weights.x * weights.y * weights.z * pixel : pixel;
  } while (corner != 0);
  return to_rgba(image, color);
}

#define SAMPLED_FLOATS(RESULT, components, TYPE, COORDINATE, dimensions, is_array)                             \
  BUILTIN RESULT read_imagef(read_only TYPE image, sampler_t sampler, COORDINATE at) {                         \
    return __heddle_sample_floats(INSIDE(image), INSIDE(sampler), place(at, is_array), dimensions).components; \
  }
#define SAMPLED(TYPE, COORDINATE, dimensions, is_array)                                                         \
  SAMPLED_FLOATS(float4, xyzw, TYPE, COORDINATE, dimensions, is_array)                                          \
  BUILTIN uint4 read_imageui(read_only TYPE image, sampler_t sampler, COORDINATE at) {                          \
    const int3 pixel = __heddle_nearest_pixel(INSIDE(image), INSIDE(sampler), place(at, is_array), dimensions); \
    return __heddle_read_integers(INSIDE(image), pixel, clamps(INSIDE(sampler)));                               \
  }                                                                                                             \
  BUILTIN int4 read_imagei(read_only TYPE image, sampler_t sampler, COORDINATE at) {                            \
    return as_int4(read_imageui(image, sampler, at));                                                           \
  }

#define SAMPLED_COLOR(access, TYPE, dimensions, is_array, N) \
  SAMPLED(TYPE, int##N, dimensions, is_array) SAMPLED(TYPE, float##N, dimensions, is_array)
#define SAMPLED_DEPTH(access, TYPE, dimensions, is_array, N)   \
  SAMPLED_FLOATS(float, x, TYPE, int##N, dimensions, is_array) \
  SAMPLED_FLOATS(float, x, TYPE, float##N, dimensions, is_array)
EACH_SAMPLED_COLOR_IMAGE(SAMPLED_COLOR, read_only)
EACH_DEPTH_IMAGE(SAMPLED_DEPTH, read_only)

#define COLOR(access, TYPE, dimensions, is_array, N)                   \
  BUILTIN float4 read_imagef(access TYPE image, int##N at) {           \
    return __heddle_read_floats(INSIDE(image), place(at, is_array), false); \
  }                                                                    \
  BUILTIN uint4 read_imageui(access TYPE image, int##N at) {           \
    return __heddle_read_integers(INSIDE(image), place(at, is_array), false); \
  }                                                                    \
  BUILTIN int4 read_imagei(access TYPE image, int##N at) { return as_int4(read_imageui(image, at)); }
#define DEPTH(access, TYPE, dimensions, is_array, N)                   \
  BUILTIN float read_imagef(access TYPE image, int##N at) {            \
    return __heddle_read_floats(INSIDE(image), place(at, is_array), false).x; \
  }
EACH_COLOR_IMAGE(COLOR, read_only)
EACH_COLOR_IMAGE(COLOR, read_write)
EACH_DEPTH_IMAGE(DEPTH, read_only)
EACH_DEPTH_IMAGE(DEPTH, read_write)
