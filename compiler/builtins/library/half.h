// Conversions between halves, or their bits, and the wider floating-point types.
#pragma once

#include "generate.h"

// A cast, for scalars and vectors alike.
#define CAST(T, N, x) CAST_##N(x, T##N)
#define CAST_(x, T) ((T)(x))
#define CAST_2 __builtin_convertvector
#define CAST_3 __builtin_convertvector
#define CAST_4 __builtin_convertvector
#define CAST_8 __builtin_convertvector
#define CAST_16 __builtin_convertvector

#define WIDEN_AND_NARROW(N)                                      \
  HELPER float##N widen(half##N x) { return CAST(float, N, x); } \
  HELPER half##N narrow(float##N x) { return CAST(half, N, x); }
EACH_WIDTH(WIDEN_AND_NARROW)

HELPER float from_half(ushort bits) { return widen(as_half(bits)); }
HELPER ushort to_half(float x) { return as_ushort(narrow(x)); }
HELPER ushort to_half(double x) { return as_ushort((half)x); }

// The other roundings take the nearest half, and step to its neighbour if it lies on the wrong side.
HELPER ushort step_up(ushort bits) { return bits & 0x8000 ? bits - 1 : bits + 1; }
#define ROUNDINGS_FROM(T)                                                                                     \
  HELPER ushort to_half_rte(T x) { return to_half(x); }                                                       \
  HELPER ushort to_half_rtp(T x) { return (T)from_half(to_half(x)) < x ? step_up(to_half(x)) : to_half(x); }  \
  HELPER ushort to_half_rtn(T x) { return to_half_rtp(-x) ^ 0x8000; }                                         \
  HELPER ushort to_half_rtz(T x) {                                                                            \
    return to_half(x) - (__builtin_elementwise_abs((T)from_half(to_half(x))) > __builtin_elementwise_abs(x)); \
  }
ROUNDINGS_FROM(float)
ROUNDINGS_FROM(double)
