// A GPU's half_ functions, which may be 8,192 ULP off, and the functions that relaxed maths calls in place of the full
// ones: see choose_gpu_accuracy.
#include "hardware.h"
#include "real.h"

#define WITH_VECTORS(name, result)               \
  BUILTIN float name(float x) { return result; } \
  VECTORS_1(float, name, float)

// sin(x - turns pi), negated if the lowest bit of `sum` is set. The instruction's error is absolute, so it is no use
// for a small angle, which is its own sine. The parts of pi have one sign, so that a zero keeps its own.
HELPER float sine_past(float x, float turns, float sum) {
  const float r = fma(turns, -0x1.84698ap-47f, fma(turns, -0x1.4442dp-23f, fma(turns, -0x1.921fb4p1f, x)));
  return FROM_BITS(BITS(fabs(r) < 0x1p-6f ? r : rough_sin(r)) ^ (BITS(sum) << SIGN_POSITION));
}

HELPER float sine(float x) {
  const float sum = fma(x, M_1_PI_F, ROUNDER);
  return sine_past(x, sum - ROUNDER, sum);
}

HELPER float cosine(float x) {
  const float sum = fma(x, M_1_PI_F, 0.5f) + ROUNDER;
  return sine_past(x, sum - ROUNDER - 0.5f, sum);
}

// The instruction's error is absolute near 1, too.
HELPER float binary_logarithm(float x) {
  const float f = x - 1;
  return fabs(f) < 0x1p-7f ? f * fma(f, -M_LOG2E_F / 2, M_LOG2E_F) : native_log2(x);
}

WITH_VECTORS(half_sin, sine(x))
WITH_VECTORS(half_cos, cosine(x))
WITH_VECTORS(half_tan, sine(x) * rough_reciprocal(cosine(x)))
WITH_VECTORS(half_exp, native_exp(x))
WITH_VECTORS(half_exp2, native_exp2(x))
WITH_VECTORS(half_exp10, native_exp10(x))
WITH_VECTORS(half_log, binary_logarithm(x) * M_LN2_F)
WITH_VECTORS(half_log2, binary_logarithm(x))
WITH_VECTORS(half_log10, binary_logarithm(x) * (M_LN2_F / M_LN10_F))

// The logarithms are not here: their instruction may be 4 ULP off, and relaxed maths allows 3.
#define RELAXED(name) WITH_VECTORS(__heddle_relaxed_##name, native_##name(x))
RELAXED(sin)
RELAXED(cos)
RELAXED(tan)
RELAXED(exp)
RELAXED(exp2)
RELAXED(exp10)

BUILTIN float __heddle_relaxed_powr(float x, float y) { return native_powr(x, y); }

BUILTIN float __heddle_relaxed_pow(float x, float y) {
  const float magnitude = y == 0 ? 1 : native_powr(fabs(x), y);
  return trunc(y / 2) == y / 2 ? magnitude : copysign(magnitude, x);
}

VECTORS_2(float, __heddle_relaxed_powr, float, float)
VECTORS_2(float, __heddle_relaxed_pow, float, float)
