// The remaining maths functions where libclc's are slow or wrong, and the overloads that it lacks.
#include "exp_kernel.h"

// libclc's also order the zeros, which takes several more instructions.
#define EXTREMES(N)                                                                         \
  BUILTIN real##N fmin(real##N x, real##N y) { return __builtin_elementwise_minnum(x, y); } \
  BUILTIN real##N fmax(real##N x, real##N y) { return __builtin_elementwise_maxnum(x, y); } \
  BUILTIN real##N min(real##N x, real##N y) { return y < x ? y : x; }                       \
  BUILTIN real##N max(real##N x, real##N y) { return x < y ? y : x; }                       \
  BUILTIN real##N clamp(real##N x, real##N low, real##N high) { return fmin(fmax(x, low), high); }
EACH_WIDTH(EXTREMES)

#define WITH_SCALAR(N, name, T) \
  BUILTIN real##N name(real##N x, T y) { return name(x, (T##N)y); }
EACH_VECTOR_WIDTH(WITH_SCALAR, fmin, real)
EACH_VECTOR_WIDTH(WITH_SCALAR, fmax, real)
EACH_VECTOR_WIDTH(WITH_SCALAR, min, real)
EACH_VECTOR_WIDTH(WITH_SCALAR, max, real)
EACH_VECTOR_WIDTH(WITH_SCALAR, ldexp, int)

#define CLAMP_WITH_SCALARS(N) \
  BUILTIN real##N clamp(real##N x, real low, real high) { return clamp(x, (real##N)low, (real##N)high); }
EACH_VECTOR_WIDTH(CLAMP_WITH_SCALARS)

BUILTIN real frexp(real x, private int* exponent) {
  const bool is_denormal = fabs(x) < REAL_MIN, is_special = (x == 0) | !(fabs(x) < R(INFINITY));
  const real_bits bits = BITS(x * (is_denormal ? R(0x1p60) : 1)), field = BITS(R(INFINITY));
  *exponent = is_special ? 0 : (int)((bits & field) >> FRACTION_BITS) - (EXPONENT_BIAS - 1) - (is_denormal ? 60 : 0);
  return is_special ? x : FROM_BITS((bits & ~field) | BITS(R(0.5)));
}

// libclc's flushes denormal floats to zero.
BUILTIN real ldexp(real x, int n) {
  int exponent;
  const real fraction = frexp(x, &exponent);
  const int limit = (int)EXP_LIMIT;
  return times_power_of_two(fraction, clamp(add_sat(exponent, n), -limit, limit) + 2 * EXPONENT_BIAS);
}

// libclc's fract, and its odd functions, lose the sign of a zero.
BUILTIN real fract(real x, private real* whole) {
  *whole = floor(x);
  const bool is_edge = (x == 0) | (fabs(x) == R(INFINITY));
  return is_edge ? copysign(R(0), x) : at_most(x - floor(x), 1 - REAL_EPSILON / 2);
}

#define ODD(name)                                                     \
  BUILTIN __attribute__((const)) real libclc_##name(real);            \
  BUILTIN real name(real x) { return copysign(libclc_##name(x), x); } \
  VECTORS_1(real, name, real)
ODD(asin)
ODD(asinpi)
ODD(atan)
ODD(atanpi)

typedef struct {
  real remainder;
  uint quotient;  // At least its lowest seven bits.
} Division;

#if defined(ON_GPU) && IS_FLOAT

// Of magnitudes, by long division of the fractions as integers, a byte at a time. A GPU's exact quotient of floats is
// longer than all this.
HELPER Division divide(float x, float y) {
  if (!(x < INFINITY && y > 0)) return (Division){NAN, 0};
  if (x < y) return (Division){x, 0};
  const uint x_field = __builtin_elementwise_max(BITS(x) >> FRACTION_BITS, 1U);
  const uint y_field = __builtin_elementwise_max(BITS(y) >> FRACTION_BITS, 1U);
  const uint divisor = BITS(y) - ((y_field - 1) << FRACTION_BITS);
  uint rest = BITS(x) - ((x_field - 1) << FRACTION_BITS), quotient = 0, bits = x_field - y_field;
#pragma nounroll
  do {
    const uint step = __builtin_elementwise_min(bits, 8U);
    quotient = (quotient << step) + (rest << step) / divisor;
    rest = (rest << step) % divisor;
    bits -= step;
  } while (bits != 0);
  return (Division){rest * FLT_EPSILON * FROM_BITS(y_field << FRACTION_BITS), quotient};
}

#else

// Long division, a bit at a time, on the fractions as integers. Gives the quotient's lowest bits too.
RARE real2 divide_at_length(real x, real y) {
  if (!(x < R(INFINITY) && y > 0)) return (real2)(R(NAN), 0);
  if (x < y) return (real2)(x, 0);
  int x_exponent, y_exponent;
  const real unit = 2 / REAL_EPSILON;
  real_bits rest = (real_bits)(frexp(x, &x_exponent) * unit);
  const real_bits divisor = (real_bits)(frexp(y, &y_exponent) * unit);
  uint quotient = 0;
  for (int step = x_exponent; step >= y_exponent; --step) {
    const bool goes = rest >= divisor;
    quotient = 2 * quotient + goes;
    rest = 2 * (goes ? rest - divisor : rest);
  }
  return (real2)(ldexp(rest / 2 / unit, y_exponent), quotient & 0x7f);
}

// Of magnitudes. While the quotient is a small integer, one fma gives the remainder exactly.
HELPER Division divide(real x, real y) {
  const real quotient = trunc(x / y);
  if (__builtin_expect((quotient < R(0x1p23)) & (y < R(INFINITY)), true)) {
    const real remainder = fma(-quotient, y, x);
    const bool rounded_up = remainder < 0;
    return (Division){rounded_up ? remainder + y : remainder, (int)quotient - rounded_up};
  }
  const real2 result = divide_at_length(x, y);
  return (Division){result.x, (int)result.y};
}

#endif

BUILTIN real fmod(real x, real y) { return copysign(divide(fabs(x), fabs(y)).remainder, x); }

BUILTIN real remquo(real x, real y, private int* quotient) {
  const Division division = divide(fabs(x), fabs(y));
  const real down = division.remainder, up = fabs(y) - down;
  const bool rounds_up = (up < down) | ((up == down) & (division.quotient & 1));
  const int magnitude = (division.quotient + rounds_up) & 0x7f;
  *quotient = (signed_bits)(BITS(x) ^ BITS(y)) < 0 ? -magnitude : magnitude;
  return (rounds_up ? -up : down) * copysign(R(1), x);
}

BUILTIN real remainder(real x, real y) {
  int quotient;
  return remquo(x, y, &quotient);
}

VECTORS_2(real, fmod, real, real)
VECTORS_2(real, remainder, real, real)
VECTORS_2(real, ldexp, real, int)

// The vector overloads of the functions that cpu.cl may replace.
VECTORS_1(real, cbrt, real)
VECTORS_2(real, atan2, real, real)
