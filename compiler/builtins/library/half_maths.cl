// The maths and common functions of halves. Most go by way of float, whose 13 further bits hide that function's error.
#include "half.h"

#define UNARY(N, name, of_float) \
  BUILTIN half##N name(half##N x) { return narrow(of_float(widen(x))); }
#define BINARY(N, name) \
  BUILTIN half##N name(half##N x, half##N y) { return narrow(name(widen(x), widen(y))); }
#define TERNARY(N, name) \
  BUILTIN half##N name(half##N x, half##N y, half##N z) { return narrow(name(widen(x), widen(y), widen(z))); }
#define WITH_INT(N, name) \
  BUILTIN half##N name(half##N x, int##N n) { return narrow(name(widen(x), n)); }

#define BY_FLOAT(name) EACH_WIDTH(UNARY, name, name)
BY_FLOAT(acos)
BY_FLOAT(acosh)
BY_FLOAT(acospi)
BY_FLOAT(asin)
BY_FLOAT(asinh)
BY_FLOAT(asinpi)
BY_FLOAT(atan)
BY_FLOAT(atanh)
BY_FLOAT(atanpi)
BY_FLOAT(cbrt)
BY_FLOAT(cosh)
BY_FLOAT(cospi)
BY_FLOAT(degrees)
BY_FLOAT(erf)
BY_FLOAT(erfc)
BY_FLOAT(expm1)
BY_FLOAT(lgamma)
BY_FLOAT(log1p)
BY_FLOAT(logb)
BY_FLOAT(radians)
BY_FLOAT(round)
BY_FLOAT(rsqrt)
BY_FLOAT(sign)
BY_FLOAT(sinh)
BY_FLOAT(sinpi)
BY_FLOAT(tanh)
BY_FLOAT(tanpi)
BY_FLOAT(tgamma)

// The half_ functions of floats are within 1 ULP of a half, and these may be 2 ULP off.
#define BY_INEXACT_FLOAT(name) EACH_WIDTH(UNARY, name, half_##name)
BY_INEXACT_FLOAT(cos)
BY_INEXACT_FLOAT(exp)
BY_INEXACT_FLOAT(exp2)
BY_INEXACT_FLOAT(exp10)
BY_INEXACT_FLOAT(log)
BY_INEXACT_FLOAT(log2)
BY_INEXACT_FLOAT(log10)
BY_INEXACT_FLOAT(sin)
BY_INEXACT_FLOAT(tan)

EACH_WIDTH(BINARY, atan2)
EACH_WIDTH(BINARY, atan2pi)
EACH_WIDTH(BINARY, fdim)
EACH_WIDTH(BINARY, fmod)
EACH_WIDTH(BINARY, maxmag)
EACH_WIDTH(BINARY, minmag)
EACH_WIDTH(BINARY, pow)
EACH_WIDTH(BINARY, powr)
EACH_WIDTH(BINARY, remainder)
EACH_WIDTH(BINARY, hypot)
EACH_WIDTH(TERNARY, mix)
EACH_WIDTH(TERNARY, smoothstep)
EACH_WIDTH(WITH_INT, ldexp)
EACH_WIDTH(WITH_INT, pown)
EACH_WIDTH(WITH_INT, rootn)

// The operations that a target may have for halves.
#define INSTRUCTION(N, name, builtin) \
  BUILTIN half##N name(half##N x) { return __builtin_elementwise_##builtin(x); }
EACH_WIDTH(INSTRUCTION, ceil, ceil)
EACH_WIDTH(INSTRUCTION, fabs, abs)
EACH_WIDTH(INSTRUCTION, floor, floor)
EACH_WIDTH(INSTRUCTION, rint, rint)
EACH_WIDTH(INSTRUCTION, sqrt, sqrt)
EACH_WIDTH(INSTRUCTION, trunc, trunc)

#pragma OPENCL FP_CONTRACT ON
#define ELEMENTARY(N)                                                                                 \
  BUILTIN half##N mad(half##N x, half##N y, half##N z) { return x * y + z; }                          \
  BUILTIN half##N fma(half##N x, half##N y, half##N z) { return __builtin_elementwise_fma(x, y, z); } \
  BUILTIN half##N copysign(half##N x, half##N y) { return __builtin_elementwise_copysign(x, y); }     \
  BUILTIN half##N fmin(half##N x, half##N y) { return __builtin_elementwise_minnum(x, y); }           \
  BUILTIN half##N fmax(half##N x, half##N y) { return __builtin_elementwise_maxnum(x, y); }           \
  BUILTIN half##N min(half##N x, half##N y) { return y < x ? y : x; }                                 \
  BUILTIN half##N max(half##N x, half##N y) { return x < y ? y : x; }                                 \
  BUILTIN half##N clamp(half##N x, half##N low, half##N high) { return fmin(fmax(x, low), high); }    \
  BUILTIN half##N step(half##N edge, half##N x) { return x < edge ? (half##N)0 : (half##N)1; }        \
  BUILTIN half##N nan(ushort##N code) { return as_half##N((ushort##N)(code | (ushort)0x7e00)); }      \
  BUILTIN int##N ilogb(half##N x) { return ilogb(widen(x)); }
EACH_WIDTH(ELEMENTARY)
#pragma OPENCL FP_CONTRACT OFF

BUILTIN half nextafter(half x, half y) {
  const ushort neighbour = as_ushort(x) + ((x < y) == (x > 0) ? 1 : -1);
  const half next = x == 0 ? copysign(0x1p-24h, y) : as_half(neighbour);
  return x == y ? y : x < y || x > y ? next : x + y;
}
VECTORS_2(half, nextafter, half, half)

#define WITH_SCALARS(N)                                                                                   \
  BUILTIN half##N fmin(half##N x, half y) { return fmin(x, (half##N)y); }                                 \
  BUILTIN half##N fmax(half##N x, half y) { return fmax(x, (half##N)y); }                                 \
  BUILTIN half##N min(half##N x, half y) { return min(x, (half##N)y); }                                   \
  BUILTIN half##N max(half##N x, half y) { return max(x, (half##N)y); }                                   \
  BUILTIN half##N ldexp(half##N x, int n) { return ldexp(x, (int##N)n); }                                 \
  BUILTIN half##N step(half edge, half##N x) { return step((half##N)edge, x); }                           \
  BUILTIN half##N mix(half##N x, half##N y, half share) { return mix(x, y, (half##N)share); }             \
  BUILTIN half##N clamp(half##N x, half low, half high) { return clamp(x, (half##N)low, (half##N)high); } \
  BUILTIN half##N smoothstep(half low, half high, half##N x) { return smoothstep((half##N)low, (half##N)high, x); }
EACH_VECTOR_WIDTH(WITH_SCALARS)

// second_results.cl has the other overloads of these.
BUILTIN float frexp(float, private int*);
BUILTIN float lgamma_r(float, private int*);
BUILTIN float remquo(float, float, private int*);
BUILTIN float sincos(float, private float*);
BUILTIN half frexp(half x, private int* exponent) { return narrow(frexp(widen(x), exponent)); }
BUILTIN half lgamma_r(half x, private int* sign) { return narrow(lgamma_r(widen(x), sign)); }
BUILTIN half remquo(half x, half y, private int* quotient) { return narrow(remquo(widen(x), widen(y), quotient)); }

BUILTIN half sincos(half x, private half* cosine) {
  float wide;
  const float sine = sincos(widen(x), &wide);
  *cosine = narrow(wide);
  return narrow(sine);
}

BUILTIN half modf(half x, private half* whole) {
  *whole = trunc(x);
  return copysign(fabs(x) == (half)INFINITY ? 0.0h : x - trunc(x), x);
}

BUILTIN half fract(half x, private half* whole) {
  *whole = floor(x);
  const bool is_edge = (x == 0) | (fabs(x) == (half)INFINITY);
  return is_edge ? copysign(0.0h, x) : min(x - floor(x), 0x1.ffcp-1h);
}
