// The native_ functions that a GPU has instructions for. They become LLVM intrinsics with the afn flag.
#include "generate.h"

#define APPROXIMATE(name) \
  BUILTIN float native_##name(float x) { return __builtin_elementwise_##name(x); }
APPROXIMATE(cos)
APPROXIMATE(exp)
APPROXIMATE(exp2)
APPROXIMATE(exp10)
APPROXIMATE(log)
APPROXIMATE(log2)
APPROXIMATE(log10)
APPROXIMATE(sin)

BUILTIN float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }
