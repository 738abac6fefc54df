// The maths functions of full accuracy that a GPU builds on its approximate instructions.
#include "hardware.h"
#include "log_kernel.h"

#define fmax __builtin_elementwise_maxnum
#define fmin __builtin_elementwise_minnum

// 2^(x (high + low)), where low is positive. The instruction is up to 2.5 ULP off, and the two roundings of its operand
// add under 0.5. At the ends of the range n stops and that operand grows, which gives denormals, zero and infinity.
HELPER float exp2_of_product(float x, float high, float low) {
  const float rounder = ROUNDER + EXPONENT_BIAS - 1;
  const float sum = fmin(fmax(fma(x, high, rounder), ROUNDER + 1), ROUNDER + 2 * EXPONENT_BIAS);
  const float rest = rough_exp2(fma(x, low, fma(x, high, rounder - sum)));
  return (rest + rest) * FROM_BITS(BITS(sum) << FRACTION_BITS);
}

BUILTIN float exp(float x) { return exp2_of_product(x, 0x1.715476p0f, 0x1.4ae0cp-26f); }
BUILTIN float exp10(float x) { return exp2_of_product(x, 0x1.a934fp1f, 0x1.2f346ep-24f); }
BUILTIN float exp2(float x) { return native_exp2(x); }

// Near zero the quotient would cancel.
BUILTIN float tanh(float x) {
  const float a = fabs(x), square = x * x;
  const float large = fma(rough_reciprocal(rough_exp2(a * (2 * M_LOG2E_F)) + 1), -2.0f, 1.0f);
  return copysign(a < 0.625f ? fma(a * square, tanh_tail(square), a) : large, x);
}

HELPER float log1p_near_zero(float f) { return fma(f * f, log_tail(f), f); }

BUILTIN float log(float x) {
  const LogParts parts = log_parts(x);
  return fma(parts.n, M_LN2_F, log1p_near_zero(parts.f));
}

BUILTIN float log2(float x) {
  const LogParts parts = log_parts(x);
  return fma(log1p_near_zero(parts.f), M_LOG2E_F, parts.n);
}

BUILTIN float log10(float x) {
  const LogParts parts = log_parts(x);
  return fma(parts.n, LOG10_2_HIGH, fma(log1p_near_zero(parts.f), M_LOG10E_F, parts.n * LOG10_2_LOW));
}

// One step of third order takes 19 bits to 55. The guess is exact for zero and infinity, where the step gives a NaN.
BUILTIN double rsqrt(double x) {
  const bool is_small = x < 0x1p-900;
  x *= is_small ? 0x1p200 : 1;
  const double guess = rough_double_rsqrt(x), error = fma(-x * guess, guess, 1.0);
  const double root = error == error ? fma(guess * error, fma(error, 0.375, 0.5), guess) : guess;
  return root * (is_small ? 0x1p100 : 1);
}

VECTORS_1(float, exp, float)
VECTORS_1(float, exp2, float)
VECTORS_1(float, exp10, float)
VECTORS_1(float, tanh, float)
VECTORS_1(float, log, float)
VECTORS_1(float, log2, float)
VECTORS_1(float, log10, float)
VECTORS_1(double, rsqrt, double)
