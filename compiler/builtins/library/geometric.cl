// Geometric functions. libclc has cross.
#include "real.h"

// A sum of squares in this range has lost nothing to overflow or underflow. Outside it, scaling brings it inside.
#define SMALLEST_SQUARE BY_PRECISION(0x1p-100f, 0x1p-960)
#define GROW BY_PRECISION(0x1p100f, 0x1p600)
#define SHRINK BY_PRECISION(0x1p-66f, 0x1p-514)

HELPER bool needs_scaling(real square) {
  return __builtin_expect((square < SMALLEST_SQUARE) | (square == R(INFINITY)), false);
}

BUILTIN real dot(real p, real q) { return p * q; }
BUILTIN real dot(real2 p, real2 q) { return mad(p.y, q.y, p.x * q.x); }
BUILTIN real dot(real3 p, real3 q) { return mad(p.z, q.z, dot(p.xy, q.xy)); }
BUILTIN real dot(real4 p, real4 q) { return mad(p.w, q.w, dot(p.xyz, q.xyz)); }

BUILTIN real length(real p) { return fabs(p); }
BUILTIN real distance(real p, real q) { return fabs(p - q); }
BUILTIN real normalize(real p) { return ((p == 0) | (p != p)) ? p : copysign(R(1), p); }

#define GEOMETRY(N)                                                                                    \
  BUILTIN real length(real##N p) {                                                                     \
    real square = dot(p, p), undo = 1;                                                                 \
    if (needs_scaling(square)) {                                                                       \
      p *= square < 1 ? GROW : SHRINK;                                                                 \
      undo = square < 1 ? 1 / GROW : 1 / SHRINK;                                                       \
      square = dot(p, p);                                                                              \
    }                                                                                                  \
    return sqrt(square) * undo;                                                                        \
  }                                                                                                    \
  BUILTIN real distance(real##N p, real##N q) { return length(p - q); }                                \
  BUILTIN real##N normalize(real##N p) {                                                               \
    real square = dot(p, p);                                                                           \
    if (needs_scaling(square)) {                                                                       \
      p *= square < 1 ? GROW : SHRINK;                                                                 \
      if (dot(p, p) == R(INFINITY)) p = copysign(fabs(p) == R(INFINITY) ? (real##N)1 : (real##N)0, p); \
      square = dot(p, p);                                                                              \
      if (square == 0) return p;                                                                       \
    }                                                                                                  \
    return p * rsqrt(square);                                                                          \
  }
GEOMETRY(2)
GEOMETRY(3)
GEOMETRY(4)

#if IS_FLOAT
#define FAST_GEOMETRY(N)                                                             \
  BUILTIN float fast_length(float##N p) { return half_sqrt(dot(p, p)); }             \
  BUILTIN float fast_distance(float##N p, float##N q) { return fast_length(p - q); } \
  BUILTIN float##N fast_normalize(float##N p) {                                      \
    const float square = dot(p, p), scale = half_rsqrt(square);                      \
    return p * (square == 0 ? 1 : scale);                                            \
  }
FAST_GEOMETRY()
FAST_GEOMETRY(2)
FAST_GEOMETRY(3)
FAST_GEOMETRY(4)
#endif
