// The geometric functions of halves, by way of float, where no square of a half overflows or underflows.
#include "half.h"

HELPER float size(float p) { return fabs(p); }
#define SIZE(N) \
  HELPER float size(float##N p) { return sqrt(dot(p, p)); }
SIZE(2)
SIZE(3)
SIZE(4)

#define GEOMETRY(N)                                                                         \
  BUILTIN half dot(half##N p, half##N q) { return narrow(dot(widen(p), widen(q))); }        \
  BUILTIN half length(half##N p) { return narrow(size(widen(p))); }                         \
  BUILTIN half distance(half##N p, half##N q) { return narrow(size(widen(p) - widen(q))); } \
  BUILTIN half##N normalize(half##N p) { return narrow(normalize(widen(p))); }
GEOMETRY()
GEOMETRY(2)
GEOMETRY(3)
GEOMETRY(4)

BUILTIN half3 cross(half3 p, half3 q) { return narrow(cross(widen(p), widen(q))); }
BUILTIN half4 cross(half4 p, half4 q) { return narrow(cross(widen(p), widen(q))); }
