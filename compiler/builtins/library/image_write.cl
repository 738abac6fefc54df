// write_imagef, write_imagei and write_imageui. Writing outside an image does nothing.
#include "half.h"
#include "image.h"
#include "instructions.h"

// From red, green, blue and alpha to the order of memory.
HELPER uint4 from_rgba(Image image, uint4 c) {
  if (!has_order(image, ORDER(BGRA) | ORDER(ABGR) | ORDER(A) | ORDER(ARGB) | ORDER(RA))) return c;
  if (has_order(image, ORDER(BGRA))) return c.zyxw;
  if (has_order(image, ORDER(ARGB))) return c.wxyz;
  return has_order(image, ORDER(RA)) ? c.xwyz : c.wzyx;
}

void __heddle_write_channels(Image image, int3 at, uint4 rgba) {
  uint4 words = from_rgba(image, rgba);
  if (channel_bytes(image) == 1) {
    words.x = (words.x & 0xff) | (words.y & 0xff) << 8 | (words.z & 0xff) << 16 | words.w << 24;
  } else if (channel_bytes(image) == 2) {
    words.xy = (words.xz & 0xffff) | words.yw << 16;
  }
  if (!is_inside(image, at)) return;
  global void* row = row_at(image, at);
  const uint bytes = pixel_bytes(image);
  if (bytes == 4) {
    ((global uint*)row)[at.x] = words.x;
  } else if (bytes == 1) {
    ((global uchar*)row)[at.x] = words.x;
  } else if (bytes == 2) {
    ((global ushort*)row)[at.x] = words.x;
  } else if (bytes == 8) {
    ((global TwoWords*)row)[at.x] = words.xy;
  } else {
    ((global FourWords*)row)[at.x] = words;
  }
}

RARE uint encode_packed(uint type, float3 color) {
  const float3 scaled = clamp(color, 0.0f, 1.0f) * convert_float3(packed_limits(type));
  const uint3 fields = convert_uint3(rint(scaled)) << packed_shifts(type);
  return fields.x | fields.y | fields.z;
}

BUILTIN uint4 __heddle_encode(Image image, float4 c) {
  if (image->type == CLK_FLOAT) return as_uint4(c);
  if (image->type == CLK_HALF_FLOAT) return (uint4)(to_half(c.x), to_half(c.y), to_half(c.z), to_half(c.w));
  if (image->order == CLK_RGB) return (uint4)(encode_packed(image->type, c.xyz), 0, 0, 0);
  const float highest = channel_limit(image), lowest = has_type(image, SIGNED_TYPES) ? -highest - 1 : 0;
  return as_uint4(convert_int4(rint(min(max(c == c ? c * highest : 0, lowest), highest))));
}

BUILTIN uint4 __heddle_encode(Image image, int4 c) {
  return as_uint4(channel_bytes(image) == 4 ? c : clamp(c, -channel_limit(image) - 1, channel_limit(image)));
}

BUILTIN uint4 __heddle_encode(Image image, uint4 c) {
  return channel_bytes(image) == 4 ? c : min(c, (uint)channel_limit(image));
}

#define WRITE(name, IMAGE, N, is_array, VALUE, COLOR)                                                          \
  BUILTIN void name(IMAGE image, int##N at, VALUE value) {                                                     \
    __heddle_write_channels(INSIDE(image), place(at, is_array), __heddle_encode(INSIDE(image), (COLOR)value)); \
  }
#define COLOR(access, TYPE, dimensions, is_array, N)            \
  WRITE(write_imagef, access TYPE, N, is_array, float4, float4) \
  WRITE(write_imagei, access TYPE, N, is_array, int4, int4)     \
  WRITE(write_imageui, access TYPE, N, is_array, uint4, uint4)
#define DEPTH(access, TYPE, dimensions, is_array, N) WRITE(write_imagef, access TYPE, N, is_array, float, float4)
EACH_COLOR_IMAGE(COLOR, write_only)
EACH_COLOR_IMAGE(COLOR, read_write)
EACH_DEPTH_IMAGE(DEPTH, write_only)
EACH_DEPTH_IMAGE(DEPTH, read_write)
