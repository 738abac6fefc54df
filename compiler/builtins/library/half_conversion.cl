// Conversions to and from half.
#include "half.h"

#define ROUND_COMPONENT(i, ROUNDING) convert_half##ROUNDING(x[i])
#define VECTOR_TO_HALF(N, FROM, ROUNDING) \
  BUILTIN half##N convert_half##N##ROUNDING(FROM##N x) { return (half##N)(COMPONENTS(N, ROUND_COMPONENT, ROUNDING)); }
#define REAL_TO_HALF(ROUNDING, FROM)                                                    \
  BUILTIN half convert_half##ROUNDING(FROM x) { return as_half(to_half##ROUNDING(x)); } \
  EACH_VECTOR_WIDTH(VECTOR_TO_HALF, FROM, ROUNDING)
EACH_ROUNDING(REAL_TO_HALF, float)
EACH_ROUNDING(REAL_TO_HALF, double)

// An integer that a float must round is far past the greatest half, where that rounding changes nothing.
#define WITH_INTEGER(N, T, ROUNDING)                                                                         \
  BUILTIN half##N convert_half##N##ROUNDING(T##N x) { return convert_half##N##ROUNDING(CAST(float, N, x)); } \
  BUILTIN T##N convert_##T##N##ROUNDING(half##N x) { return convert_##T##N##ROUNDING(widen(x)); }            \
  BUILTIN T##N convert_##T##N##_sat##ROUNDING(half##N x) { return convert_##T##N##_sat##ROUNDING(widen(x)); }
#define WITH_INTEGERS(T, ROUNDING) EACH_WIDTH(WITH_INTEGER, T, ROUNDING)

#define EXACT(N, T, ROUNDING) \
  BUILTIN T##N convert_##T##N##ROUNDING(half##N x) { return CAST(T, N, x); }
#define TO_REALS(T, ROUNDING) EACH_WIDTH(EXACT, T, ROUNDING)

#define CONVERSIONS(ROUNDING) EACH_INTEGER(WITH_INTEGERS, ROUNDING) EACH_REAL(TO_REALS, ROUNDING)
EACH_ROUNDING(CONVERSIONS)
