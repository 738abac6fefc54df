// The maths functions that the CPU takes from SLEEF, because libclc's need tables or many branches.
// compiler/builtins/host_functions.cpp lists them too.
#include "generate.h"

#define HOST_FUNCTION __attribute__((const, nothrow))
#define FROM_SLEEF(T, name, symbol)  \
  HOST_FUNCTION T Sleef_##symbol(T); \
  BUILTIN T name(T x) { return Sleef_##symbol(x); }

FROM_SLEEF(float, __heddle_sin_of_large, sinf_u35)
FROM_SLEEF(float, __heddle_cos_of_large, cosf_u35)
FROM_SLEEF(float, __heddle_tan_of_large, tanf_u35)
FROM_SLEEF(float, cbrt, cbrtf_u10)
FROM_SLEEF(float, lgamma, lgammaf_u10)

FROM_SLEEF(double, __heddle_sin_of_large, sin_u35)
FROM_SLEEF(double, __heddle_cos_of_large, cos_u35)
FROM_SLEEF(double, __heddle_tan_of_large, tan_u35)
FROM_SLEEF(double, cbrt, cbrt_u10)
FROM_SLEEF(double, lgamma, lgamma_u10)

HOST_FUNCTION double Sleef_atan2_u35(double, double);
BUILTIN double atan2(double y, double x) { return Sleef_atan2_u35(y, x); }
