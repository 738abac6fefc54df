// For the files that are compiled twice, with REAL defined as float and as double.
#pragma once

#include "generate.h"
#include "instructions.h"
#include "real_types.h"

#define BY_PRECISION(for_float, for_double) JOIN(PICK_, REAL)(for_float, for_double)
#define PICK_float(for_float, for_double) for_float
#define PICK_double(for_float, for_double) for_double
#define IS_FLOAT BY_PRECISION(1, 0)

typedef BY_PRECISION(uint, ulong) real_bits;
typedef BY_PRECISION(int, long) signed_bits;

#define R(constant) ((real)(constant))
#define BITS(x) AS(real_bits, x)
#define FROM_BITS(bits) AS(real, (real_bits)(bits))

#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define SIGN_POSITION BY_PRECISION(31, 63)
#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN)
#define REAL_EPSILON BY_PRECISION(FLT_EPSILON, DBL_EPSILON)

// Adding this rounds a small number to an integer, and leaves that integer in the sum's lowest bits.
#define ROUNDER BY_PRECISION(0x1.8p23f, 0x1.8p52)

// Each is one instruction on x86, and a NaN in x passes through.
HELPER real at_most(real x, real limit) { return x > limit ? limit : x; }
HELPER real at_least(real x, real limit) { return x < limit ? limit : x; }
HELPER real within(real x, real limit) { return at_least(at_most(x, limit), -limit); }

// A number as an unevaluated sum, for twice the precision.
typedef struct {
  real high;
  real low;
} Sum;

HELPER Sum exact_product(real a, real b) {
  const real high = a * b;
  return (Sum){high, fma(a, b, -high)};
}
