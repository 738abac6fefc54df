// The integer, relational and shuffle functions where libclc's code is wrong or does not suit SIMD across work-items.
#include "generate.h"

// Operands of more than 24 bits give an implementation-defined result, so a whole multiplication will do.
#define MULTIPLY_24(N, T)                                                                  \
  BUILTIN T##N mul24(T##N x, T##N y) { return AS(T##N, AS(uint##N, x) * AS(uint##N, y)); } \
  BUILTIN T##N mad24(T##N x, T##N y, T##N z) { return AS(T##N, AS(uint##N, mul24(x, y)) + AS(uint##N, z)); }
EACH_WIDTH(MULTIPLY_24, int)
EACH_WIDTH(MULTIPLY_24, uint)

// The 128-bit result fits if its upper half is only the sign of its lower.
BUILTIN long mad_sat(long x, long y, long z) {
  const ulong lower = (ulong)x * (ulong)y + (ulong)z;
  const long upper = mul_hi(x, y) + (z >> 63) + (lower < (ulong)z);
  return upper == (long)lower >> 63 ? (long)lower : upper < 0 ? LONG_MIN : LONG_MAX;
}
VECTORS_3(long, mad_sat, long, long, long)

#define OR_COMPONENT(i, bits) bits |= x[i]
#define ANY_AND_ALL(N, T)              \
  BUILTIN int any(T##N x) {            \
    T bits = 0;                        \
    COMPONENTS(N, OR_COMPONENT, bits); \
    return bits < 0;                   \
  }                                    \
  BUILTIN int all(T##N x) { return !any(~x); }
EACH_VECTOR_WIDTH(ANY_AND_ALL, char)
EACH_VECTOR_WIDTH(ANY_AND_ALL, short)
EACH_VECTOR_WIDTH(ANY_AND_ALL, int)
EACH_VECTOR_WIDTH(ANY_AND_ALL, long)

// Picks from M components to make N.
#define PICK(i, M) x[mask[i] & (M - 1)]
#define SHUFFLE(T, M, N)                                                                          \
  BUILTIN T##N shuffle(T##M x, UNSIGNED(T, N) mask) { return (T##N)(COMPONENTS(N, PICK, M)); }    \
  BUILTIN T##N shuffle2(T##M x, T##M y, UNSIGNED(T, N) mask) {                                    \
    return (mask & (UNSIGNED(T, N))M) != (UNSIGNED(T, N))0 ? shuffle(y, mask) : shuffle(x, mask); \
  }
#define SHUFFLES_FROM(T, M) SHUFFLE(T, M, 2) SHUFFLE(T, M, 4) SHUFFLE(T, M, 8) SHUFFLE(T, M, 16)
#define SHUFFLES(T) SHUFFLES_FROM(T, 2) SHUFFLES_FROM(T, 4) SHUFFLES_FROM(T, 8) SHUFFLES_FROM(T, 16)
EACH_TYPE(SHUFFLES)
