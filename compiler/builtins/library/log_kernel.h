// The core of every function that takes a logarithm: x = 2^n (1 + f), where 1 + f is within a factor sqrt(2) of 1.
#pragma once

#include "division.h"
#include "exp_kernel.h"

#define TWO_THIRDS R(2.0 / 3)
#define TWO_THIRDS_LOW BY_PRECISION(-0x1.555556p-26f, 0x1.5555555555555p-55)

typedef struct {
  real n;
  real f;
} LogParts;

#if defined(ON_GPU) && IS_FLOAT

// The instruction gives n, which is infinite or a NaN where the logarithm is. Then f is some finite number.
HELPER LogParts log_parts(float x) {
  const bool is_denormal = x < FLT_MIN;
  x *= is_denormal ? 0x1p24f : 1;
  const float sum = rough_log2(x) + ROUNDER;
  const float near_one = FROM_BITS(BITS(x) - (BITS(sum) << FRACTION_BITS));
  return (LogParts){sum - (is_denormal ? ROUNDER + 24 : ROUNDER), __builtin_elementwise_minnum(near_one, 2.0f) - 1};
}

// The results of those who use these parts follow from n.
HELPER float with_log_edges(float x, float result) { return result; }

#else

HELPER LogParts log_parts(real x) {
  const bool is_denormal = x < REAL_MIN;
  const real_bits bits = BITS(x * (is_denormal ? R(0x1p60) : 1));
  const signed_bits n = (signed_bits)(bits - BITS(R(M_SQRT1_2))) >> FRACTION_BITS;
  return (LogParts){(real)(int)n - (is_denormal ? 60 : 0), FROM_BITS(bits - ((real_bits)n << FRACTION_BITS)) - 1};
}

// `result`, unless x is zero, negative, infinite or a NaN.
HELPER real with_log_edges(real x, real result) {
  const real finite = x > 0 ? result : x == 0 ? -R(INFINITY) : R(NAN);
  return x == R(INFINITY) ? x : finite;
}

#endif
