// Powers and roots, as e^(y log x). The product can be hundreds, so the logarithm needs some ten bits to spare.
#include "log_kernel.h"

// log(1 + f) = 2s + 2s^3/3 + ..., where s = f / (2 + f).
HELPER Sum precise_log(real x) {
  const LogParts parts = log_parts(x);
  const real f = parts.f, reciprocal = moderate_reciprocal(2 + f);
  const real s = f * reciprocal, s_low = fma(-s, f, fma(s, R(-2), f)) * reciprocal;
  const Sum square = exact_product(s, s), cube = exact_product(square.high, s);

  const real series = fma(cube.high, TWO_THIRDS, 2 * s);
  real low = fma(cube.high, TWO_THIRDS, 2 * s - series);
  low = mad(s_low, mad(square.high, 2, 2), low);
  if (!IS_FLOAT) low = mad(mad(square.low, s, cube.low), TWO_THIRDS, low);
  low = mad(cube.high, mad(square.high, atanh_tail(square.high), TWO_THIRDS_LOW), low);

  const real whole = parts.n * LN2_HIGH, high = whole + series;
  return (Sum){with_log_edges(x, high), (whole - high + series) + mad(parts.n, LN2_LOW, low)};
}

// Every edge case of powr follows from those of the logarithm and the product.
HELPER real power(real x, Sum y) {
  const Sum logarithm = precise_log(x);
  Sum product = exact_product(y.high, logarithm.high);
  product.low = mad(y.high, logarithm.low, product.low);
  if (y.low != 0) product.low = mad(y.low, logarithm.high, product.low);
  return exp_of_sum(product);
}

HELPER Sum from_int(int n) {
  if (!IS_FLOAT) return (Sum){n, 0};
  const real upper = n & ~0xff, lower = n & 0xff, high = upper + lower;
  return (Sum){high, upper - high + lower};
}

// The commonest exponents are 0.5, 1, 1.5 and so on. Below 8 they take at most 8 roundings, of the 16 ULP allowed, and
// no step overflows far short of the result. The test is of the value, so that a constant gives the same bits.
HELPER bool is_small_multiple_of_half(real y) { return (y > 0) & (y < 8) & (trunc(2 * y) == 2 * y); }

HELPER real whole_power(real x, int n) {
  const real square = x * x;
  return (n & 1 ? x : 1) * (n & 2 ? square : 1) * (n & 4 ? square * square : 1);
}

// |x|^y.
HELPER real magnitude_of_power(real x, real y) {
  if (is_small_multiple_of_half(y)) return whole_power(fabs(x), (int)y) * (trunc(y) == y ? 1 : quick_sqrt(fabs(x)));
  return power(fabs(x), (Sum){y, 0});
}

BUILTIN real powr(real x, real y) {
  const real magnitude = magnitude_of_power(x, y);
  return x < 0 ? R(NAN) : magnitude;
}

BUILTIN real pow(real x, real y) {
  const real raised = magnitude_of_power(x, y);
  const real magnitude = ((y == 0) | ((fabs(x) == 1) & !is_small_multiple_of_half(y))) ? 1 : raised;
  const bool is_integer = trunc(y) == y, is_odd = is_integer & (trunc(y / 2) != y / 2);
  const bool is_complex = (x < 0) & (x > -R(INFINITY)) & !is_integer;
  return is_complex ? R(NAN) : is_odd ? copysign(magnitude, x) : magnitude;
}

BUILTIN real pown(real x, int n) {
  if ((n >= 0) & (n < 8)) return whole_power(x, n);
  const real magnitude = power(fabs(x), from_int(n));
  return n & 1 ? copysign(magnitude, x) : magnitude;
}

BUILTIN real rootn(real x, int n) {
  const real reciprocal = 1 / R(n);
  const real magnitude = power(fabs(x), (Sum){reciprocal, fma(-reciprocal, R(n), R(1)) * reciprocal});
  return n & 1 ? copysign(magnitude, x) : ((n == 0) | (x < 0)) ? R(NAN) : magnitude;
}

VECTORS_2(real, pow, real, real)
VECTORS_2(real, powr, real, real)
VECTORS_2(real, pown, real, int)
VECTORS_2(real, rootn, real, int)
