// read_imageh and write_imageh, through the functions of floats.
#include "half.h"
#include "image.h"

#define SAMPLED(access, TYPE, dimensions, is_array, N)                           \
  BUILTIN half4 read_imageh(access TYPE image, sampler_t sampler, int##N at) {   \
    return narrow(read_imagef(image, sampler, at));                              \
  }                                                                              \
  BUILTIN half4 read_imageh(access TYPE image, sampler_t sampler, float##N at) { \
    return narrow(read_imagef(image, sampler, at));                              \
  }
EACH_SAMPLED_COLOR_IMAGE(SAMPLED, read_only)

#define READ(access, TYPE, dimensions, is_array, N) \
  BUILTIN half4 read_imageh(access TYPE image, int##N at) { return narrow(read_imagef(image, at)); }
EACH_COLOR_IMAGE(READ, read_only)
EACH_COLOR_IMAGE(READ, read_write)

#define WRITE(access, TYPE, dimensions, is_array, N) \
  BUILTIN void write_imageh(access TYPE image, int##N at, half4 color) { write_imagef(image, at, widen(color)); }
EACH_COLOR_IMAGE(WRITE, write_only)
EACH_COLOR_IMAGE(WRITE, read_write)
