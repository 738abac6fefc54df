// Rounding to each type in each mode, and halves, which the host holds as their bits.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "conformance/builtins/numbers.h"

namespace heddle::conformance {

struct Rounding {
  const char* suffix;
  Exact (*to_integer)(Exact);
};

inline const std::array<Rounding, 4> roundings{
    {{"_rte", std::rint}, {"_rtz", std::trunc}, {"_rtp", std::ceil}, {"_rtn", std::floor}}};

struct FloatFormat {
  int digits;
  int min_exponent;
  Exact max;
};

inline constexpr FloatFormat half_format{11, -13, 65504};

inline Exact rounded_to(FloatFormat format, Exact value, const Rounding& rounding) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int last_place = std::max(std::ilogb(value) + 1, format.min_exponent) - format.digits;
  const Exact result = std::ldexp(rounding.to_integer(std::ldexp(value, -last_place)), last_place);
  if (std::abs(result) <= format.max) return result;
  const bool rounds_away = rounding.to_integer(std::copysign(0.75L, value)) != 0;
  return std::copysign(rounds_away ? INFINITY : format.max, value);
}

template <class To>
Exact converted(Exact value, const Rounding& rounding) {
  using Limits = std::numeric_limits<To>;
  if (!Limits::is_integer) return rounded_to({Limits::digits, Limits::min_exponent, Limits::max()}, value, rounding);
  return std::isnan(value) ? 0 : std::clamp<Exact>(rounding.to_integer(value), Limits::min(), Limits::max());
}

inline Exact value_of_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const Exact finite = std::ldexp(Exact(exponent == 0 ? fraction : fraction + 1024), std::max(exponent, 1) - 25);
  return std::copysign(exponent < 31 ? finite : fraction == 0 ? INFINITY : NAN, bits & 0x8000 ? -1 : 1);
}

inline bool same(Exact a, Exact b) { return a == b || (std::isnan(a) && std::isnan(b)); }

inline Exact nearest_half(Exact value) { return rounded_to(half_format, value, roundings[0]); }

// The bits of the nearest.
inline uint16_t half_of(Exact value) {
  const Exact size = std::abs(nearest_half(value));
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(size)) return static_cast<uint16_t>(sign | (std::isnan(size) ? 0x7e00 : 0x7c00));
  const int exponent = std::max(std::ilogb(size), -14);
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + static_cast<int>(std::ldexp(size, 10 - exponent))));
}

// As ulp_error.
inline Exact half_ulp_error(uint16_t actual, Exact expected) {
  const Exact value = value_of_half(actual);
  if (std::isnan(value) || !std::isfinite(expected) || expected == 0)
    return ulp_error(value, expected) == 0 ? 0 : INFINITY;
  if (std::isinf(value) && value == nearest_half(expected)) return 0;
  const Exact finite = std::isinf(value) ? std::copysign(65536.0L, value) : value;
  return std::ldexp(std::abs(finite - expected), 10 - std::max(std::ilogb(expected), -14));
}

// Every half as x, in order, each beside an unrelated y. Then every pair of edge values.
inline Pairs<uint16_t> half_pairs() {
  Pairs<uint16_t> pairs;
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    pairs.x.push_back(static_cast<uint16_t>(bits));
    pairs.y.push_back(static_cast<uint16_t>(bits * 2654435761U >> 13));
  }
  std::vector<uint16_t> edges;
  for (const Exact value :
       {0.0L, 0x1p-24L, 0x1p-14L, 0.5L, 0x1.ffcp-1L, 1.0L, 2.0L, 2.5L, 3.0L, 65504.0L, Exact{INFINITY}, Exact{NAN}})
    edges.insert(edges.end(), {half_of(value), half_of(-value)});
  for (const uint16_t x : edges) {
    pairs.x.insert(pairs.x.end(), edges.size(), x);
    pairs.y.insert(pairs.y.end(), edges.begin(), edges.end());
  }
  return pairs;
}

}  // namespace heddle::conformance
