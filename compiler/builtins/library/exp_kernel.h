// The core of every function that raises e to a power: e^x = 2^n e^r, where |r| <= ln(2) / 2.
#pragma once

#include "polynomials.h"
#include "real.h"

// The high parts are short enough that their product with any exponent is exact.
#define LN2_HIGH BY_PRECISION(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN2_LOW BY_PRECISION(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)
#define LOG10_2_HIGH BY_PRECISION(0x1.344p-2f, 0x1.34413509f8p-2)
#define LOG10_2_LOW BY_PRECISION(0x1.3509f8p-18f, -0x1.80433b83b532ap-44)

// Far past overflow and underflow, yet near enough that 2^n is the product of two normal numbers.
#define EXP_LIMIT BY_PRECISION(160.0f, 1200.0)

typedef struct {
  real n;
  real_bits biased;  // Its low bits are n + 2 * EXPONENT_BIAS.
} Exponent;

HELPER Exponent nearest_exponent(real x, real scale) {
  const real rounder = ROUNDER + 2 * EXPONENT_BIAS;
  const real sum = mad(x, scale, rounder);
  return (Exponent){sum - rounder, BITS(sum)};
}

HELPER real exp_remainder(real x, Exponent exponent) {
  return mad(exponent.n, -LN2_LOW, mad(exponent.n, -LN2_HIGH, x));
}

HELPER real expm1_near_zero(real r) { return mad(r * r, exp_tail(r), r); }
HELPER real exp_near_zero(real r) { return mad(mad(exp_tail(r), r, 1), r, 1); }

// In two steps, so that overflow and denormal results come out right without a test.
HELPER real times_power_of_two(real x, real_bits biased) {
  const real_bits first = biased >> 1;
  return x * FROM_BITS(first << FRACTION_BITS) * FROM_BITS((biased - first) << FRACTION_BITS);
}

// e^(high + low), where |low| < 1 unless the result is 0 or infinite anyway.
HELPER real exp_of_sum(Sum x) {
  const real low = fabs(x.high) < EXP_LIMIT ? x.low : 0;
  const real high = within(x.high, EXP_LIMIT);
  const Exponent exponent = nearest_exponent(high + low, R(M_LOG2E));
  const real r = mad(exponent.n, -LN2_HIGH, high) + mad(exponent.n, -LN2_LOW, low);
  return times_power_of_two(exp_near_zero(r), exponent.biased);
}
