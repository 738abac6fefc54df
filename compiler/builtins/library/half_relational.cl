// The relational functions of halves. As with the operators, true is 1 for a scalar and -1 for a vector's component.
#include "generate.h"

#define MAGNITUDE __builtin_elementwise_abs

#define TESTS(N, TRUTH)                                                                                    \
  BUILTIN TRUTH##N isequal(half##N x, half##N y) { return x == y; }                                        \
  BUILTIN TRUTH##N isnotequal(half##N x, half##N y) { return x != y; }                                     \
  BUILTIN TRUTH##N isgreater(half##N x, half##N y) { return x > y; }                                       \
  BUILTIN TRUTH##N isgreaterequal(half##N x, half##N y) { return x >= y; }                                 \
  BUILTIN TRUTH##N isless(half##N x, half##N y) { return x < y; }                                          \
  BUILTIN TRUTH##N islessequal(half##N x, half##N y) { return x <= y; }                                    \
  BUILTIN TRUTH##N islessgreater(half##N x, half##N y) { return (x < y) | (x > y); }                       \
  BUILTIN TRUTH##N isordered(half##N x, half##N y) { return (x == x) & (y == y); }                         \
  BUILTIN TRUTH##N isunordered(half##N x, half##N y) { return (x != x) | (y != y); }                       \
  BUILTIN TRUTH##N isnan(half##N x) { return x != x; }                                                     \
  BUILTIN TRUTH##N isinf(half##N x) { return MAGNITUDE(x) > HALF_MAX; }                                    \
  BUILTIN TRUTH##N isfinite(half##N x) { return MAGNITUDE(x) <= HALF_MAX; }                                \
  BUILTIN TRUTH##N isnormal(half##N x) { return (MAGNITUDE(x) >= HALF_MIN) & (MAGNITUDE(x) <= HALF_MAX); } \
  BUILTIN TRUTH##N signbit(half##N x) { return as_short##N(x) < (short)0; }
TESTS(, int)
EACH_VECTOR_WIDTH(TESTS, short)

#define CHOICES(N)                                                                             \
  BUILTIN half##N select(half##N a, half##N b, short##N c) { return c ? b : a; }               \
  BUILTIN half##N select(half##N a, half##N b, ushort##N c) { return as_short##N(c) ? b : a; } \
  BUILTIN half##N bitselect(half##N a, half##N b, half##N c) {                                 \
    return as_half##N(bitselect(as_short##N(a), as_short##N(b), as_short##N(c)));              \
  }
EACH_WIDTH(CHOICES)
