// What work-group and sub-group collectives share.
#pragma once

#include "generate.h"
#include "primitives.h"

#define EACH_WIDE_TYPE(M) M(int) M(uint) M(long) M(ulong) M(half) M(float) M(double)

// M(T, operation, identity)
#define EACH_OPERATION(M, T) M(T, add, (T)0) M(T, min, (T)HIGHEST_##T) M(T, max, (T)LOWEST_##T)

#define HIGHEST_int INT_MAX
#define HIGHEST_uint UINT_MAX
#define HIGHEST_long LONG_MAX
#define HIGHEST_ulong ULONG_MAX
#define HIGHEST_half INFINITY
#define HIGHEST_float INFINITY
#define HIGHEST_double INFINITY
#define LOWEST_int INT_MIN
#define LOWEST_uint 0
#define LOWEST_long LONG_MIN
#define LOWEST_ulong 0
#define LOWEST_half (-INFINITY)
#define LOWEST_float (-INFINITY)
#define LOWEST_double (-INFINITY)

// Defines T name(T value, uint lane) through a primitive that moves 32 bits.
#define BY_WORDS(T, name, primitive)                                               \
  HELPER T name(T value, uint lane) {                                              \
    const ulong bits = AS(UNSIGNED(T, ), value);                                   \
    const ulong high = sizeof(T) > sizeof(uint) ? primitive(bits >> 32, lane) : 0; \
    return AS(T, (UNSIGNED(T, ))(high << 32 | primitive(bits, lane)));             \
  }

// The inclusive scan of `width` lanes, or of as many as there are.
#define SCAN_LANES(T, operation, identity)                                \
  HELPER T scan_lanes_##operation(T value, uint lane, uint width) {       \
    for (uint reach = 1; reach < width; reach *= 2) {                     \
      const T before = exchange(value, lane - reach);                     \
      value = lane >= reach ? combine_##operation(before, value) : value; \
    }                                                                     \
    return value;                                                         \
  }

#define COLLECTIVE_HELPERS(T)                              \
  HELPER T combine_add(T a, T b) { return a + b; }         \
  HELPER T combine_min(T a, T b) { return b < a ? b : a; } \
  HELPER T combine_max(T a, T b) { return a < b ? b : a; } \
  BY_WORDS(T, exchange, __heddle_exchange)                 \
  EACH_OPERATION(SCAN_LANES, T)
EACH_WIDE_TYPE(COLLECTIVE_HELPERS)

// Local memory for a work-group collective: see group_scratch.ll.
__attribute__((const)) local void* __heddle_group_scratch(void);
