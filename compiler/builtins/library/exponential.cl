// Exponential and hyperbolic functions.
#include "exp_kernel.h"

// Just past where e^x and e^x / 2 overflow, and past where e^-x is lost beside 1.
#define EXP_OVERFLOW BY_PRECISION(88.8f, 709.9)
#define HALF_EXP_OVERFLOW BY_PRECISION(89.5f, 710.6)
#define EXP_NEGLIGIBLE R(40)

// e^x / 2^halvings
HELPER real scaled_exp(real x, int halvings) {
  x = within(x, EXP_LIMIT);
  const Exponent exponent = nearest_exponent(x, R(M_LOG2E));
  return times_power_of_two(exp_near_zero(exp_remainder(x, exponent)), exponent.biased - halvings);
}

// (e^x - 1) / 2^halvings, where 2^(n - halvings) must be a normal number.
HELPER real scaled_expm1(real x, int halvings) {
  const Exponent exponent = nearest_exponent(x, R(M_LOG2E));
  const real power = FROM_BITS((exponent.biased - EXPONENT_BIAS - halvings) << FRACTION_BITS);
  return mad(power, expm1_near_zero(exp_remainder(x, exponent)), power - R(1) / (1 << halvings));
}

BUILTIN real exp(real x) { return scaled_exp(x, 0); }

BUILTIN real exp2(real x) {
  x = within(x, EXP_LIMIT);
  const Exponent exponent = nearest_exponent(x, 1);
  return times_power_of_two(exp_near_zero((x - exponent.n) * R(M_LN2)), exponent.biased);
}

BUILTIN real exp10(real x) {
  x = within(x, EXP_LIMIT * R(0.4));
  const Exponent exponent = nearest_exponent(x, R(M_LN10 * M_LOG2E));
  const real r = mad(exponent.n, -LOG10_2_LOW, mad(exponent.n, -LOG10_2_HIGH, x));
  return times_power_of_two(exp_near_zero(r * R(M_LN10)), exponent.biased);
}

BUILTIN real expm1(real x) {
  const real result = 2 * scaled_expm1(at_least(at_most(x, EXP_OVERFLOW), -EXP_NEGLIGIBLE), 1);
  return fabs(x) < REAL_EPSILON / 4 ? x : result;
}

// With t = e^|x| - 1, sinh is (t + t / (t + 1)) / 2 and cancels nothing.
BUILTIN real sinh(real x) {
  const real quarter = scaled_expm1(at_most(fabs(x), HALF_EXP_OVERFLOW), 2);
  const real finite = at_most(quarter, 1 / REAL_EPSILON);
  const real result = mad(quarter, 2, finite / mad(finite, 2, R(0.5)));
  return fabs(x) < REAL_EPSILON ? x : copysign(result, x);
}

BUILTIN real cosh(real x) {
  const real half_exp = scaled_exp(fabs(x), 1);
  return half_exp + R(0.25) / half_exp;
}

BUILTIN real tanh(real x) {
  const real t = scaled_expm1(at_most(2 * fabs(x), EXP_NEGLIGIBLE), 0);
  return copysign(t / (t + 2), x);
}

VECTORS_1(real, exp, real)
VECTORS_1(real, exp2, real)
VECTORS_1(real, exp10, real)
VECTORS_1(real, expm1, real)
VECTORS_1(real, sinh, real)
VECTORS_1(real, cosh, real)
VECTORS_1(real, tanh, real)
