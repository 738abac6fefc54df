// sin, cos and tan, of radians and of half turns: |x| = n pi/2 + r, where |r| <= pi/4.
#include "division.h"
#include "polynomials.h"
#include "real.h"

// As far as three parts of pi/2 keep r accurate where it nearly cancels.
#define REDUCTION_LIMIT BY_PRECISION(0x1p16f, 0x1p30)

HELPER bool is_large(real x) { return __builtin_expect(fabs(x) > REDUCTION_LIMIT, false); }

// A GPU reduces a large angle in another way, and goes on as for the rest. The CPU calls a function from cpu.cl.
#ifdef ON_GPU
#include "large_angles.h"
#define IF_LARGE(result, name, x)
#else
BUILTIN __attribute__((const)) real __heddle_sin_of_large(real);
BUILTIN __attribute__((const)) real __heddle_cos_of_large(real);
BUILTIN __attribute__((const)) real __heddle_tan_of_large(real);
#define IF_LARGE(result, name, x) \
  if (__builtin_expect(is_large(x), false)) result = __heddle_##name##_of_large(x)
#endif

typedef struct {
  real sin;
  real cos;
  real_bits n;  // Only its lowest bits.
} Reduced;

// `sum` is n + ROUNDER.
HELPER Reduced evaluate(real r, real sum) {
  const real square = r * r;
  return (Reduced){mad(r * square, sin_tail(square), r), mad(square, cos_tail(square), 1), BITS(sum)};
}

HELPER Reduced reduce_half_turns(real x) {
  const real within_turn = fabs(x) - 2 * trunc(fabs(x) / 2), sum = mad(within_turn, 2, ROUNDER);
  return evaluate(mad(sum - ROUNDER, R(-0.5), within_turn) * R(M_PI), sum);
}

HELPER Reduced reduce(real x) {
  real sum = mad(fabs(x), R(M_2_PI), ROUNDER);
  const real n = sum - ROUNDER;
  real r = fma(n, -R(M_PI_2), fabs(x));
  r = fma(n, BY_PRECISION(0x1.777a5cp-25f, -0x1.1a62633145c07p-54), r);
  r = fma(n, BY_PRECISION(0x1.ee59dap-50f, 0x1.f1976b7ed8fbcp-110), r);
#ifdef ON_GPU
  if (is_large(x)) {
    const real2 reduced = reduce_large(fabs(x));
    r = reduced.x;
    sum = reduced.y;
  }
#endif
  return evaluate(r, sum);
}

// Negates x if the top bit of `sign` is set.
HELPER real flip(real x, real_bits sign) { return FROM_BITS(BITS(x) ^ (sign & BITS(R(-0.0)))); }

HELPER real sine_of(Reduced r, real x) { return flip(r.n & 1 ? r.cos : r.sin, (r.n << (SIGN_POSITION - 1)) ^ BITS(x)); }
HELPER real cosine_of(Reduced r) { return flip(r.n & 1 ? r.sin : r.cos, (r.n + 1) << (SIGN_POSITION - 1)); }

BUILTIN real sin(real x) {
  const Reduced r = reduce(x);
  real result = sine_of(r, x);
  IF_LARGE(result, sin, x);
  return result;
}

BUILTIN real cos(real x) {
  const Reduced r = reduce(x);
  real result = cosine_of(r);
  IF_LARGE(result, cos, x);
  return result;
}

BUILTIN real tan(real x) {
  const Reduced r = reduce(x);
  real result =
      flip(moderate_quotient(r.n & 1 ? r.cos : r.sin, r.n & 1 ? r.sin : r.cos), (r.n << SIGN_POSITION) ^ BITS(x));
  IF_LARGE(result, tan, x);
  return result;
}

BUILTIN real sincos(real x, private real* cosine) {
  const Reduced r = reduce(x);
  real sine = sine_of(r, x);
  *cosine = cosine_of(r);
  IF_LARGE(sine, sin, x);
  IF_LARGE(*cosine, cos, x);
  return sine;
}

// Adding zero makes the zeros positive, as the specification has them.
BUILTIN real sinpi(real x) { return flip(sine_of(reduce_half_turns(x), 0) + 0, BITS(x)); }
BUILTIN real cospi(real x) { return cosine_of(reduce_half_turns(x)) + 0; }
BUILTIN real tanpi(real x) { return sinpi(x) / cospi(x); }

VECTORS_1(real, sinpi, real)
VECTORS_1(real, cospi, real)
VECTORS_1(real, tanpi, real)
VECTORS_1(real, sin, real)
VECTORS_1(real, cos, real)
VECTORS_1(real, tan, real)
