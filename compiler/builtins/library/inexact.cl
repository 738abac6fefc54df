// rsqrt and the half_ functions. Divisions and square roots here carry the !fpmath metadata that lets a target use
// its quicker instructions.
#include "generate.h"

#define SAME_AS(N, name) \
  BUILTIN float##N half_##name(float##N x) { return name(x); }
EACH_WIDTH(SAME_AS, cos)
EACH_WIDTH(SAME_AS, exp)
EACH_WIDTH(SAME_AS, exp2)
EACH_WIDTH(SAME_AS, exp10)
EACH_WIDTH(SAME_AS, log)
EACH_WIDTH(SAME_AS, log2)
EACH_WIDTH(SAME_AS, log10)
EACH_WIDTH(SAME_AS, rsqrt)
EACH_WIDTH(SAME_AS, sin)
EACH_WIDTH(SAME_AS, tan)

BUILTIN float rsqrt(float x) { return 1 / __builtin_sqrtf(x); }
BUILTIN float half_sqrt(float x) { return __builtin_sqrtf(x); }
BUILTIN float half_recip(float x) { return 1 / x; }
BUILTIN float half_divide(float x, float y) { return x / y; }
BUILTIN float half_powr(float x, float y) { return powr(x, y); }

VECTORS_1(float, rsqrt, float)
VECTORS_1(float, half_sqrt, float)
VECTORS_1(float, half_recip, float)
VECTORS_2(float, half_divide, float, float)
VECTORS_2(float, half_powr, float, float)
