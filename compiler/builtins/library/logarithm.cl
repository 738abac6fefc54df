// Logarithms and the inverse hyperbolic functions.
#include "log_kernel.h"

// From here on, 1 is lost beside the square.
#define LARGE BY_PRECISION(0x1p13f, 0x1p27)

// log(1 + f) + small
HELPER real log1p_near_zero(real f, real small) {
#if IS_FLOAT
  return f + mad(f * f, log_tail(f), small);
#else
  // A polynomial in f would be three times as long as this one in s, where 1 + f = (1 + s) / (1 - s).
  const real s = moderate_quotient(f, 2 + f), square = s * s;
  return f + mad(s, mad(square, mad(square, atanh_tail(square), TWO_THIRDS), -f), small);
#endif
}

// log(x) + small
HELPER real log_plus(real x, real small) {
  const LogParts parts = log_parts(x);
  return with_log_edges(x, mad(parts.n, LN2_HIGH, log1p_near_zero(parts.f, mad(parts.n, LN2_LOW, small))));
}

// Adding a negative zero costs nothing.
#define NOTHING R(-0.0)

BUILTIN real log(real x) { return log_plus(x, NOTHING); }

BUILTIN real log2(real x) {
  const LogParts parts = log_parts(x);
  return with_log_edges(x, mad(log1p_near_zero(parts.f, NOTHING), R(M_LOG2E), parts.n));
}

BUILTIN real log10(real x) {
  const LogParts parts = log_parts(x);
  const real rest = mad(log1p_near_zero(parts.f, NOTHING), R(M_LOG10E), parts.n * LOG10_2_LOW);
  return with_log_edges(x, mad(parts.n, LOG10_2_HIGH, rest));
}

// The second term gives back what rounding the sum lost.
BUILTIN real log1p(real x) {
  const real sum = 1 + x;
  const real result = log_plus(sum, (x - (sum - 1)) / sum);
  return x == 0 ? x : result;
}

BUILTIN real asinh(real x) {
  const real a = fabs(x), square = a * a;
  const bool is_large = a > LARGE;
  const real moderate = a + square / (1 + sqrt(1 + square));
  return copysign(log1p(is_large ? a - 1 : moderate) + (is_large ? R(M_LN2) : 0), x);
}

BUILTIN real acosh(real x) {
  const real t = x - 1;
  const bool is_large = x > LARGE;
  const real moderate = t + sqrt(mad(t, t, 2 * t));
  const real result = log1p(is_large ? t : moderate) + (is_large ? R(M_LN2) : 0);
  return x < 1 ? R(NAN) : result;
}

BUILTIN real atanh(real x) {
  const real a = fabs(x);
  return copysign(log1p(2 * a / (1 - a)) / 2, x);
}

VECTORS_1(real, log, real)
VECTORS_1(real, log2, real)
VECTORS_1(real, log10, real)
VECTORS_1(real, log1p, real)
VECTORS_1(real, asinh, real)
VECTORS_1(real, acosh, real)
VECTORS_1(real, atanh, real)
