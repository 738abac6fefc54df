// Reduces an angle of any size, by the method of Payne and Hanek (SIGNUM Newsletter, 1983): of x 2/pi only the two bits
// before the point and those after it matter, so x is multiplied by just a window of the bits of 2/pi.
#pragma once

#include "real.h"

// 2/pi in base 2^32, from its whole part on.
static constant uint two_over_pi[] = {
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
    0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5,
    0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff,
    0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7,
    0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046};

// A word of the window, whose first bit has a weight of 2 in its product with the integer fraction of x.
HELPER uint window_word(real x, uint index) {
  const uint first_bit = (uint)(BITS(x) >> FRACTION_BITS) - EXPONENT_BIAS - FRACTION_BITS + 30;
  constant uint* words = two_over_pi + first_bit / 32 + index;
  return (uint)(((ulong)words[0] << 32 | words[1]) << first_bit % 32 >> 32);
}

HELPER real_bits integer_fraction(real x) { return (BITS(x) & (BITS(REAL_MIN) - 1)) | BITS(REAL_MIN); }

// Each takes a positive x past REDUCTION_LIMIT, and gives r and n + ROUNDER, where x = n pi/2 + r. Multiplying x by
// zero makes r a NaN if x is infinite.
#if IS_FLOAT

// No float is within 2^-30 of a multiple of pi/2, so 62 bits after the point leave 32 that are right.
HELPER float2 reduce_large(float x) {
  const ulong m = integer_fraction(x);
  const ulong turns = (m * window_word(x, 2) >> 32) + m * window_word(x, 1) + (m * window_word(x, 0) << 32);
  const uint n = ((uint)(turns >> 61) + 1) >> 1;
  const float r = (float)((double)(long)(turns << 2) * (M_PI_2 * 0x1p-64));
  return (float2)(fma(x, 0.0f, r), FROM_BITS(BITS(ROUNDER) + n));
}

#else

HELPER ulong window_pair(double x, uint index) {
  return (ulong)window_word(x, index) << 32 | window_word(x, index + 1);
}

// No double is within 2^-62 of a multiple of pi/2, so 117 bits after the point leave 55 that are right.
RARE double2 reduce_large(double x) {
  const ulong m = integer_fraction(x), middle = window_pair(x, 2);
  const ulong low = m * middle + mul_hi(m, window_pair(x, 4));
  const ulong high = m * window_pair(x, 0) + mul_hi(m, middle) + (low < m * middle);
  // Past half a quadrant, the complement is the distance to the next.
  const ulong sign = (long)(high << 2) >> 63, mask = (1UL << 53) - 1;
  const double upper = ((high ^ sign) >> 9) & mask;
  const double lower = ((high << 55 | low >> 9) ^ sign);
  const double r = fma(upper, M_PI_2 * 0x1p-53, fma(upper, 0x1.1a62633145c07p-107, lower * (M_PI_2 * 0x1p-117)));
  return (double2)(fma(x, 0.0, sign ? -r : r), FROM_BITS(BITS(ROUNDER) + (high >> 62) - sign));
}

#endif
