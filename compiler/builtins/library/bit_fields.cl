// cl_khr_extended_bit_ops.
#include "generate.h"

#define LOW_BITS(U) \
  HELPER U low_##U(uint count) { return count >= 8 * sizeof(U) ? (U) ~(U)0 : (U)(((U)1 << count) - 1); }
LOW_BITS(uchar)
LOW_BITS(ushort)
LOW_BITS(uint)
LOW_BITS(ulong)

#define BIT_FIELDS(N, T) BIT_FIELDS_BY(T##N, SIGNED(T, N), UNSIGNED(T, N), UNSIGNED(T, ))
#define BIT_FIELDS_BY(V, S, U, Word)                                                          \
  BUILTIN V bitfield_insert(V base, V insert, uint offset, uint count) {                      \
    const U field = (Word)(JOIN(low_, Word)(count) << offset);                                \
    return AS(V, (U)((AS(U, base) & ~field) | (AS(U, insert) << (U)((Word)offset) & field))); \
  }                                                                                           \
  BUILTIN U bitfield_extract_unsigned(V base, uint offset, uint count) {                      \
    return AS(U, base) >> (U)((Word)offset) & (U)JOIN(low_, Word)(count);                     \
  }                                                                                           \
  BUILTIN S bitfield_extract_signed(V base, uint offset, uint count) {                        \
    const Word low = JOIN(low_, Word)(count);                                                 \
    const U sign = (Word)(low ^ low >> 1);                                                    \
    return AS(S, (U)((bitfield_extract_unsigned(base, offset, count) ^ sign) - sign));        \
  }

#define EXTENDED_BIT_OPERATIONS(T)                                                                              \
  EACH_WIDTH(BIT_FIELDS, T)                                                                                     \
  BUILTIN T bit_reverse(T x) {                                                                                  \
    return (T)(sizeof(T) == 8 ? __builtin_bitreverse64(x) : __builtin_bitreverse32(x) >> (32 - 8 * sizeof(T))); \
  }                                                                                                             \
  VECTORS_1(T, bit_reverse, T)
EACH_INTEGER(EXTENDED_BIT_OPERATIONS)
