// The specification's definitions, worked in types so wide that nothing overflows or rounds on the way.
#include "builtins.h"

#include <fenv.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef __int128 Wide;
typedef unsigned __int128 UnsignedWide;

#define SIZE(T) sizeof(T),
static const uint sizes[] = {FOR_EACH_SCALAR(SIZE)};

static bool is_real(enum Scalar scalar) { return scalar >= of_float; }
static bool is_signed(enum Scalar scalar) { return scalar % 2 == 0; }
static uint bits_in(enum Scalar scalar) { return 8 * sizes[scalar]; }
static Wide least(enum Scalar scalar) { return is_signed(scalar) ? -((Wide)1 << (bits_in(scalar) - 1)) : 0; }
static Wide most(enum Scalar scalar) { return least(scalar) + ((Wide)1 << bits_in(scalar)) - 1; }
static Wide lesser(Wide a, Wide b) { return a < b ? a : b; }
static Wide greater(Wide a, Wide b) { return a > b ? a : b; }
static Wide saturate(Wide value, enum Scalar scalar) { return lesser(greater(value, least(scalar)), most(scalar)); }

static ulong read_bits(const char* at, enum Scalar scalar) {
  ulong bits = 0;
  memcpy(&bits, at, sizes[scalar]);
  return bits;
}

static Wide read_integer(const char* at, enum Scalar scalar) {
  const Wide bits = read_bits(at, scalar);
  return bits > most(scalar) ? bits - ((Wide)1 << bits_in(scalar)) : bits;
}

static long double read_real(const char* at, enum Scalar scalar) {
  if (!is_real(scalar)) return (long double)read_integer(at, scalar);
  return scalar == of_float ? *(const float*)at : *(const double*)at;
}

static void write_integer(char* at, enum Scalar scalar, Wide value) { memcpy(at, &value, sizes[scalar]); }

static void write_real(char* at, enum Scalar scalar, long double value) {
  if (scalar == of_float)
    *(float*)at = (float)value;
  else
    *(double*)at = (double)value;
}

static Wide integer_result(enum Function function, enum Scalar scalar, Wide a, Wide b, Wide c) {
  const uint bits = bits_in(scalar);
  const ulong pattern = (ulong)a & ~0UL >> (64 - bits);
  const uint turn = (uint)b % bits;
  const UnsignedWide product = (UnsignedWide)a * (UnsignedWide)b;
  switch (function) {
    case is_abs: return greater(a, -a);
    case is_abs_diff: return greater(a - b, b - a);
    case is_add_sat: return saturate(a + b, scalar);
    case is_bitselect: return (a & ~c) | (b & c);
    case is_clamp: return lesser(greater(a, b), c);
    case is_clz: return pattern ? (uint)__builtin_clzl(pattern) - (64 - bits) : bits;
    case is_ctz: return pattern ? (uint)__builtin_ctzl(pattern) : bits;
    case is_hadd: return (a + b) >> 1;
    case is_mad_sat: return scalar == of_ulong && product >> 64 ? most(scalar) : saturate((Wide)product + c, scalar);
    case is_max: return greater(a, b);
    case is_min: return lesser(a, b);
    case is_mul_hi: return (Wide)(product >> bits);
    case is_popcount: return __builtin_popcountl(pattern);
    case is_rhadd: return (a + b + 1) >> 1;
    case is_rotate: return (Wide)pattern << turn | (Wide)pattern >> (bits - turn);
    case is_sub_sat: return saturate(a - b, scalar);
    default: abort();
  }
}

// A float's square root, taken as a double, rounds to the right float.
static double real_result(enum Function function, enum Scalar scalar, double a, double b, double c) {
  switch (function) {
    case is_ceil: return ceil(a);
    case is_copysign: return copysign(a, b);
    case is_fabs: return fabs(a);
    case is_floor: return floor(a);
    case is_fma: return scalar == of_float ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case is_fmax: return fmax(a, b);
    case is_fmin: return fmin(a, b);
    case is_rint: return rint(a);
    case is_round: return round(a);
    case is_sqrt: return sqrt(a);
    case is_trunc: return trunc(a);
    default: abort();
  }
}

void apply(enum Function function, struct Operand first, void* second, void* third) {
  const enum Scalar scalar = first.scalar;
  const uint size = sizes[scalar];
  for (uint at = 0; at < first.bytes; at += size) {
    char *a = (char*)first.address + at, *b = (char*)second + at, *c = (char*)third + at;
    if (function == is_select) {
      if (read_bits(c, scalar) >> (first.bytes == size ? 0 : bits_in(scalar) - 1)) memcpy(a, b, size);
    } else if (is_real(scalar)) {
      const double x = (double)read_real(a, scalar), y = (double)read_real(b, scalar), z = (double)read_real(c, scalar);
      write_real(a, scalar, real_result(function, scalar, x, y, z));
    } else {
      const Wide x = read_integer(a, scalar), y = read_integer(b, scalar), z = read_integer(c, scalar);
      write_integer(a, scalar, integer_result(function, scalar, x, y, z));
    }
  }
}

static int rounding_of(const char* how, enum Scalar to) {
  if (strstr(how, "rtp")) return FE_UPWARD;
  if (strstr(how, "rtn")) return FE_DOWNWARD;
  return strstr(how, "rte") || (is_real(to) && !strstr(how, "rtz")) ? FE_TONEAREST : FE_TOWARDZERO;
}

static Wide round_to_integer(long double value, enum Scalar to, bool saturates) {
  const long double whole = rintl(value);
  if (whole >= (long double)least(to) && whole <= (long double)most(to)) return (Wide)whole;
  if (!saturates) abort();  // The result would be unspecified.
  return isnan(whole) ? 0 : whole < 0 ? least(to) : most(to);
}

void convert(struct Operand to, const char* how, struct Operand from) {
  const bool saturates = strstr(how, "sat") != NULL, rounds = is_real(to.scalar) || is_real(from.scalar);
  if (rounds) fesetround(rounding_of(how, to.scalar));
  for (size_t lane = 0; lane < to.bytes / sizes[to.scalar]; ++lane) {
    char* result = (char*)to.address + lane * sizes[to.scalar];
    const char* source = (char*)from.address + lane * sizes[from.scalar];
    if (is_real(to.scalar)) {
      write_real(result, to.scalar, read_real(source, from.scalar));
    } else if (is_real(from.scalar)) {
      write_integer(result, to.scalar, round_to_integer(read_real(source, from.scalar), to.scalar, saturates));
    } else {
      const Wide value = read_integer(source, from.scalar);
      write_integer(result, to.scalar, saturates ? saturate(value, to.scalar) : value);
    }
  }
  if (rounds) fesetround(FE_TONEAREST);
}

static char* component(struct Operand whole, char digit) {
  return (char*)whole.address + (size_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10) * sizes[whole.scalar];
}

void pick_components(struct Operand whole, const char* digits, void* part) {
  const size_t size = sizes[whole.scalar];
  for (size_t at = 0; digits[at]; ++at) memcpy((char*)part + at * size, component(whole, digits[at]), size);
}

void put_components(struct Operand whole, const char* digits, const void* part) {
  const size_t size = sizes[whole.scalar];
  for (size_t at = 0; digits[at]; ++at) memcpy(component(whole, digits[at]), (const char*)part + at * size, size);
}

int count_negative(struct Operand vector, uint components) {
  int count = 0;
  for (size_t lane = 0; lane < components; ++lane)
    count += read_integer((char*)vector.address + lane * sizes[vector.scalar], vector.scalar) < 0;
  return count;
}
