// Saturating conversions from floating point. The compiler makes every conversion to 32 or 64 bits saturate, and turn a
// NaN into 0, so only narrower types need a clamp.
#include "generate.h"

#define ROUND(x) x
#define ROUND_rtz(x) x
#define ROUND_rte(x) __builtin_elementwise_roundeven(x)
#define ROUND_rtp(x) __builtin_elementwise_ceil(x)
#define ROUND_rtn(x) __builtin_elementwise_floor(x)

#define CLAMP(x, T, low, high) __builtin_elementwise_minnum(__builtin_elementwise_maxnum(x, (T)(low)), (T)(high))
#define WITHIN_char(x, T) CLAMP(x == x ? x : 0, T, CHAR_MIN, CHAR_MAX)
#define WITHIN_uchar(x, T) CLAMP(x, T, 0, UCHAR_MAX)
#define WITHIN_short(x, T) CLAMP(x == x ? x : 0, T, SHRT_MIN, SHRT_MAX)
#define WITHIN_ushort(x, T) CLAMP(x, T, 0, USHRT_MAX)
#define WITHIN_int(x, T) x
#define WITHIN_uint(x, T) x
#define WITHIN_long(x, T) x
#define WITHIN_ulong(x, T) x

#define CONVERSION(N, FROM, TO, ROUNDING)                           \
  BUILTIN TO##N convert_##TO##N##_sat##ROUNDING(FROM##N x) {        \
    return convert_##TO##N(ROUND##ROUNDING(WITHIN_##TO(x, FROM##N))); \
  }
#define CONVERSIONS(ROUNDING, TO) \
  EACH_WIDTH(CONVERSION, float, TO, ROUNDING) EACH_WIDTH(CONVERSION, double, TO, ROUNDING)
#define CONVERSIONS_TO(TO) EACH_ROUNDING(CONVERSIONS, TO)
EACH_INTEGER(CONVERSIONS_TO)
