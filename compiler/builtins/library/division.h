// Quotients and roots for the inside of other functions. A moderate divisor is far from overflow and underflow.
#pragma once

#include "real.h"

#ifdef ON_GPU

// A GPU's correctly rounded instructions have slow paths of a hundred instructions, for cases that cannot arise here.
// Newton's method nearly always gives the same bits.
#include "hardware.h"

HELPER float moderate_reciprocal(float x) {
  const float guess = rough_reciprocal(x);
  return fma(fma(-x, guess, 1.0f), guess, guess);
}

HELPER double moderate_reciprocal(double x) {
  const double guess = rough_double_reciprocal(x), error = fma(-x, guess, 1.0);
  return fma(fma(error, error, error), guess, guess);
}

HELPER real moderate_quotient(real x, real y) {
  const real reciprocal = moderate_reciprocal(y), guess = x * reciprocal;
  return fma(fma(-guess, y, x), reciprocal, guess);
}

// Within 3 ULP, and exact for the square of a normal number.
HELPER real quick_sqrt(real x) {
  const real reciprocal = rsqrt(x), guess = x * reciprocal;
  const real root = fma(fma(-guess, guess, x), reciprocal / 2, guess);
  return root == root ? root : x;
}

#else

HELPER real moderate_reciprocal(real x) { return 1 / x; }
HELPER real moderate_quotient(real x, real y) { return x / y; }
HELPER real quick_sqrt(real x) { return sqrt(x); }

#endif
