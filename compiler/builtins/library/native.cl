// The native_ functions. Divisions and square roots here carry the afn flag, but not arcp: with that, LLVM's x86
// estimates turn the reciprocals of zero and infinity into NaNs.
#include "polynomials.h"

// These are short already, and programs rely on their accuracy more than the specification allows them to.
#define SAME_AS(name)                                          \
  REPLACEABLE float native_##name(float x) { return name(x); } \
  VECTORS_1(float, native_##name, float)
SAME_AS(exp)
SAME_AS(exp2)
SAME_AS(exp10)
SAME_AS(log)
SAME_AS(log2)
SAME_AS(log10)

// As in a GPU's own instructions, the error is absolute and grows with the angle.
HELPER float fraction_of_turn(float x) {
  const float turns = x * (float)(M_1_PI / 2);
  return turns - rint(turns);
}

REPLACEABLE float native_sin(float x) {
  const float t = fraction_of_turn(x);
  return t * sin_of_turns(t * t);
}

REPLACEABLE float native_cos(float x) {
  const float t = fraction_of_turn(x);
  return mad(t * t, cos_of_turns(t * t), 1);
}

BUILTIN float native_tan(float x) { return native_sin(x) / native_cos(x); }
BUILTIN float native_sqrt(float x) { return __builtin_sqrtf(x); }
BUILTIN float native_rsqrt(float x) { return 1 / __builtin_sqrtf(x); }
BUILTIN float native_recip(float x) { return 1 / x; }
BUILTIN float native_divide(float x, float y) { return x / y; }
REPLACEABLE float native_powr(float x, float y) { return exp2(y * log2(x)); }

VECTORS_1(float, native_sin, float)
VECTORS_1(float, native_cos, float)
VECTORS_1(float, native_tan, float)
VECTORS_1(float, native_sqrt, float)
VECTORS_1(float, native_rsqrt, float)
VECTORS_1(float, native_recip, float)
VECTORS_2(float, native_divide, float, float)
VECTORS_2(float, native_powr, float, float)
