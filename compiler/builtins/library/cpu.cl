// The maths functions that the CPU takes from SLEEF. compiler/builtins/host_functions.cpp lists them too.
#include "generate.h"

#define FROM_SLEEF(T, name, symbol) \
  __attribute__((const, nothrow)) T symbol(T); \
  BUILTIN T name(T x) { return symbol(x); }

FROM_SLEEF(float, atan, Sleef_atanf_u35)
FROM_SLEEF(double, atan, Sleef_atan_u35)
