// An image as the library sees it, and how its pixels are laid out. The format is the same for all work-items, so
// branches on it cost little.
#pragma once

#include "generate.h"

// compiler::ImageArgument
typedef struct {
  global uchar* pixels;
  ulong row_pitch;
  ulong slice_pitch;
  int width;
  int height;
  int depth;
  int layers;
  uint order;
  uint type;
} ImageArgument;
typedef const private ImageArgument* Image;

// M(access, type, dimensions, whether it is an array, width of its coordinates)
#define EACH_SAMPLED_COLOR_IMAGE(M, access) \
  M(access, image1d_t, 1, false, )          \
  M(access, image1d_array_t, 1, true, 2)    \
  M(access, image2d_t, 2, false, 2)         \
  M(access, image2d_array_t, 2, true, 4)    \
  M(access, image3d_t, 3, false, 4)
#define EACH_COLOR_IMAGE(M, access) EACH_SAMPLED_COLOR_IMAGE(M, access) M(access, image1d_buffer_t, 1, false, )
#define EACH_DEPTH_IMAGE(M, access) M(access, image2d_depth_t, 2, false, 2) M(access, image2d_array_depth_t, 2, true, 4)
#define EACH_IMAGE(M, access) EACH_COLOR_IMAGE(M, access) EACH_DEPTH_IMAGE(M, access)

// lower_opaque_types replaces a call of one of these by its argument.
#define DECLARE_REPRESENTATION(access, TYPE, ...) \
  BUILTIN __attribute__((const)) Image __heddle_representation(access TYPE);
EACH_IMAGE(DECLARE_REPRESENTATION, read_only)
EACH_IMAGE(DECLARE_REPRESENTATION, write_only)
EACH_IMAGE(DECLARE_REPRESENTATION, read_write)
BUILTIN __attribute__((const)) uint __heddle_representation(sampler_t);
#define INSIDE __heddle_representation

// Coordinates of any kind of image as (x, y, slice or layer).
#define PLACES(T)                                                                                        \
  HELPER T##3 place(T at, bool is_array) { return (T##3)(at, 0, 0); }                                    \
  HELPER T##3 place(T##2 at, bool is_array) { return is_array ? (T##3)(at.x, 0, at.y) : (T##3)(at, 0); } \
  HELPER T##3 place(T##4 at, bool is_array) { return at.xyz; }
PLACES(int)
PLACES(float)

HELPER bool is_inside(Image image, int3 at) {
  return ((uint)at.x < (uint)image->width) & ((uint)at.y < (uint)image->height) &
         ((uint)at.z < (uint)(image->depth * image->layers));
}

// A whole pixel at once, at the alignment of a channel.
typedef uint2 __attribute__((aligned(4))) TwoWords;
typedef uint4 __attribute__((aligned(4))) FourWords;

HELPER global void* row_at(Image image, int3 at) {
  return image->pixels + at.z * image->slice_pitch + at.y * image->row_pitch;
}

// Sets of orders or types are bit masks, since a switch would become a table in memory or a tree of branches.
#define ORDER(name) (1u << (CLK_##name - CLK_R))
#define TYPE(name) (1u << (CLK_##name - CLK_SNORM_INT8))
HELPER bool has_order(Image image, uint orders) { return orders >> (image->order - CLK_R) & 1; }
HELPER bool has_type(Image image, uint types) { return types >> (image->type - CLK_SNORM_INT8) & 1; }

#define SIGNED_TYPES (TYPE(SNORM_INT8) | TYPE(SNORM_INT16) | TYPE(SIGNED_INT8) | TYPE(SIGNED_INT16))

// A packed pixel counts as one channel.
HELPER uint channel_bytes(Image image) {
  const bool one = has_type(image, TYPE(SNORM_INT8) | TYPE(UNORM_INT8) | TYPE(SIGNED_INT8) | TYPE(UNSIGNED_INT8));
  const bool four = has_type(image, TYPE(SIGNED_INT32) | TYPE(UNSIGNED_INT32) | TYPE(FLOAT) | TYPE(UNORM_INT_101010));
  return one ? 1 : four ? 4 : 2;
}

HELPER uint pixel_bytes(Image image) {
  const bool two = has_order(image, ORDER(RG) | ORDER(RA));
  const bool four =
      has_order(image, ORDER(RGBA) | ORDER(BGRA) | ORDER(ARGB) | ORDER(ABGR) | ORDER(sRGBA) | ORDER(sBGRA));
  return channel_bytes(image) * (four ? 4 : two ? 2 : 1);
}

// The largest value of an 8-bit or 16-bit channel.
HELPER int channel_limit(Image image) { return (1 << (8 * channel_bytes(image) - has_type(image, SIGNED_TYPES))) - 1; }

// The largest values of a packed pixel's red, green and blue, and where they lie in it.
HELPER uint3 packed_limits(uint type) {
  return type == CLK_UNORM_INT_101010 ? (uint3)1023 : (uint3)(31, type == CLK_UNORM_SHORT_565 ? 63 : 31, 31);
}
HELPER uint3 packed_shifts(uint type) {
  return type == CLK_UNORM_INT_101010 ? (uint3)(20, 10, 0) : (uint3)(type == CLK_UNORM_SHORT_565 ? 11 : 10, 5, 0);
}
