// The error and gamma functions. libclc or SLEEF has the scalar ones that are not here.
#include "exp_kernel.h"

#if IS_FLOAT

// Our half_divide is within 2 ULP, which these can afford, and spares a GPU a branch.
BUILTIN float erf(float x) {
  const float square = x * x;
  const float moderate = half_divide(fabs(x) * erf_numerator(square), erf_denominator(square));
  return copysign(fabs(x) > 3.92f ? 1 : at_most(moderate, 1), x);
}

BUILTIN float erfc(float x) {
  const float a = at_most(fabs(x), 10.1f);
  const float tail = exp_of_sum(exact_product(-a, a)) * half_divide(erfc_numerator(a), erfc_denominator(a));
  return x < 0 ? 2 - tail : tail;
}

BUILTIN float tgamma(float x) { return (float)tgamma((double)x); }

// libclc's is infinite for tiny negative floats.
REPLACEABLE float lgamma(float x) { return (float)lgamma((double)x); }

#else

HELPER double erfc_of_magnitude(double x) {
  const double a = at_most(fabs(x), 27.3);
  return exp_of_sum(exact_product(-a, a)) * (erfc_numerator(a) / erfc_denominator(a));
}

BUILTIN double erf(double x) {
  return fabs(x) < 0.75 ? x * erf_near_zero(x * x) : copysign(1 - erfc_of_magnitude(x), x);
}

BUILTIN double erfc(double x) {
  const double tail = erfc_of_magnitude(x);
  return x == 0 ? 1 : x < 0 ? 2 - tail : tail;
}

// With x = n + t, walks from tgamma(1 + t) to tgamma(x). Each factor on the way is exact, and their product is kept to
// twice the precision, so factorials come out correctly rounded.
BUILTIN double tgamma(double x) {
  const double near = x > 172 ? 172 : x < -200 ? -200.5 : x;
  const double n = rint(near), t = near - n;
  const bool divides = n < 1;
  const double scale = n < -100 ? 0x1p-300 : n > 100 ? 0x1p-8 : 1;  // Keeps the product finite.
  Sum product = {scale, 0};
  for (double k = divides ? n : 1; k < (divides ? 1 : n); ++k) {
    const double low = product.low;
    product = exact_product(product.high, t + k);
    product.low = mad(low, t + k, product.low);
  }
  const double factors = product.high + product.low;
  const double reciprocal = mad(t, reciprocal_gamma_tail(t), 1);
  const double result = divides ? scale / (factors * reciprocal) : factors / reciprocal / scale;
  if ((x < 0 && trunc(x) == x) || x != x) return R(NAN);
  if (x == 0) return 1 / x;
  return x < -200 ? (floor(x) / 2 == floor(x / 2) ? 0.0 : -0.0) : result;
}

#endif

BUILTIN real lgamma_r(real x, private int* sign) {
  const bool is_pole = (x <= 0) & (trunc(x) == x);
  *sign = is_pole ? 0 : ((x < 0) & (floor(x) / 2 != floor(x / 2))) ? -1 : 1;
  return lgamma(x);
}

VECTORS_1(real, erf, real)
VECTORS_1(real, erfc, real)
VECTORS_1(real, lgamma, real)
VECTORS_1(real, tgamma, real)
