// What work-group and sub-group collectives share. Both targets run the same steps, and so round alike.
#pragma once

#include "generate.h"
#include "primitives.h"

// M(T, operation, identity), for each operation on each type that has it.
#define EACH_OPERATION(M) EACH_TYPE(ARITHMETIC_OPERATIONS, M) EACH_INTEGER(BITWISE_OPERATIONS, M)
#define ARITHMETIC_OPERATIONS(T, M) M(T, add, (T)0) M(T, mul, (T)1) M(T, min, (T)HIGHEST_##T) M(T, max, (T)LOWEST_##T)
#define BITWISE_OPERATIONS(T, M) M(T, and, (T) - 1) M(T, or, (T)0) M(T, xor, (T)0)

#define HIGHEST_char CHAR_MAX
#define HIGHEST_uchar UCHAR_MAX
#define HIGHEST_short SHRT_MAX
#define HIGHEST_ushort USHRT_MAX
#define HIGHEST_int INT_MAX
#define HIGHEST_uint UINT_MAX
#define HIGHEST_long LONG_MAX
#define HIGHEST_ulong ULONG_MAX
#define HIGHEST_half INFINITY
#define HIGHEST_float INFINITY
#define HIGHEST_double INFINITY
#define LOWEST_char CHAR_MIN
#define LOWEST_uchar 0
#define LOWEST_short SHRT_MIN
#define LOWEST_ushort 0
#define LOWEST_int INT_MIN
#define LOWEST_uint 0
#define LOWEST_long LONG_MIN
#define LOWEST_ulong 0
#define LOWEST_half (-INFINITY)
#define LOWEST_float (-INFINITY)
#define LOWEST_double (-INFINITY)

#define ARITHMETIC(T)                                      \
  HELPER T combine_add(T a, T b) { return a + b; }         \
  HELPER T combine_mul(T a, T b) { return a * b; }         \
  HELPER T combine_min(T a, T b) { return b < a ? b : a; } \
  HELPER T combine_max(T a, T b) { return a < b ? b : a; }
EACH_TYPE(ARITHMETIC)

#define BITWISE(T)                                 \
  HELPER T combine_and(T a, T b) { return a & b; } \
  HELPER T combine_or(T a, T b) { return a | b; }  \
  HELPER T combine_xor(T a, T b) { return a ^ b; }
EACH_INTEGER(BITWISE)

// Defines prefix_logical_and and its kin, through the bitwise ones.
#define LOGICAL(prefix) LOGICAL_AS(prefix, and) LOGICAL_AS(prefix, or) LOGICAL_AS(prefix, xor)
#define LOGICAL_AS(prefix, operation) \
  BUILTIN int prefix##_logical_##operation(int predicate) { return prefix##_##operation((int)(predicate != 0)) & 1; }

#define WIDTH __heddle_sub_group_size()
#define LANE __heddle_sub_group_lane()

// Who makes a call: all of the sub-group, or any of it.
#define BY_ALL true
#define BY_SOME false

#define FROM_LANE(T, Bits, primitive)                             \
  HELPER T from_lane(T value, uint lane, bool by_all) {           \
    return AS(T, (Bits)primitive(AS(Bits, value), lane, by_all)); \
  }                                                               \
  EACH_VECTOR_WIDTH(VECTOR_FROM_LANE, T)
#define VECTOR_FROM_LANE(N, T)                                \
  HELPER T##N from_lane(T##N value, uint lane, bool by_all) { \
    return (T##N)(COMPONENTS(N, COMPONENT_FROM_LANE, value)); \
  }
#define COMPONENT_FROM_LANE(i, value) from_lane(value[i], lane, by_all)
FROM_LANE(char, uchar, __heddle_shuffle)
FROM_LANE(uchar, uchar, __heddle_shuffle)
FROM_LANE(short, ushort, __heddle_shuffle)
FROM_LANE(ushort, ushort, __heddle_shuffle)
FROM_LANE(half, ushort, __heddle_shuffle)
FROM_LANE(int, uint, __heddle_shuffle)
FROM_LANE(uint, uint, __heddle_shuffle)
FROM_LANE(float, uint, __heddle_shuffle)
FROM_LANE(long, ulong, __heddle_shuffle_long)
FROM_LANE(ulong, ulong, __heddle_shuffle_long)
FROM_LANE(double, ulong, __heddle_shuffle_long)

// The inclusive scan and the reduction of a whole sub-group. The reduction counts the lanes that come, since programs
// let the last work-items of a range return early.
#define ACROSS_LANES(T, operation, identity)                                    \
  HELPER T scan_lanes_##operation(T value) {                                    \
    for (uint reach = 1; reach < WIDTH; reach *= 2) {                           \
      const T before = from_lane(value, LANE - reach, BY_ALL);                  \
      value = LANE >= reach ? combine_##operation(before, value) : value;       \
    }                                                                           \
    return value;                                                               \
  }                                                                             \
  HELPER T reduce_lanes_##operation(T value) {                                  \
    const uint lanes = __builtin_popcount(__heddle_ballot(true, BY_ALL));       \
    for (uint reach = WIDTH / 2; reach > 0; reach /= 2) {                       \
      const T after = from_lane(value, LANE + reach, BY_ALL);                   \
      value = LANE + reach < lanes ? combine_##operation(value, after) : value; \
    }                                                                           \
    return from_lane(value, 0, BY_ALL);                                         \
  }
EACH_OPERATION(ACROSS_LANES)

// Local memory for a work-group collective: see group_scratch.ll.
__attribute__((const)) local void* __heddle_group_scratch(void);
