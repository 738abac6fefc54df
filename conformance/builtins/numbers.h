// OpenCL C's scalar types as the host sees them, the values worth trying in each, and errors in ULPs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace heddle::conformance {

// Holds every value of every type exactly, and has at least 11 bits to spare beyond a double.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class T>
std::string type_name() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "float" : "double";
  const std::string name = sizeof(T) == 1 ? "char" : sizeof(T) == 2 ? "short" : sizeof(T) == 4 ? "int" : "long";
  return std::is_signed_v<T> ? name : "u" + name;
}

// Calls action(T{}) for each type.
template <class Action>
void for_each_integer(Action action) {
  std::apply([&](auto... zeros) { (action(zeros), ...); },
             std::tuple<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>());
}

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    return {0, 1, 2, static_cast<T>(-1), Limits::min(), Limits::min() + 1, Limits::max(), Limits::max() / 2 + 1};
  } else {
    std::vector<T> values{Limits::quiet_NaN()};
    for (const T value : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, 1 - Limits::epsilon() / 2, T{1}, T{2},
                          T{2.5}, T{3}, Limits::max(), Limits::infinity()}) {
      values.insert(values.end(), {value, -value});
    }
    return values;
  }
}

// Spread over all magnitudes, and for floating point also over the ranges in which functions change most.
template <class T>
T random_value(std::mt19937_64& random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<T>(random()) >> random() % (8 * sizeof(T)));
  } else {
    using Limits = std::numeric_limits<T>;
    const Exact unit = static_cast<int64_t>(random()) * 0x1p-63L;
    const int lowest = Limits::min_exponent - Limits::digits;
    switch (random() % 7) {
      case 0:
        return static_cast<T>(
            std::ldexp(unit, lowest + static_cast<int>(random() % (Limits::max_exponent - lowest + 0UL))));
      case 1: return static_cast<T>(std::ldexp(unit, static_cast<int>(random() % 90) - 20));
      case 2: return static_cast<T>(unit * lowest * 0.7L);  // As far as exp underflows.
      case 3: return static_cast<T>(std::rint(unit * 200) / 2);
      case 4: return static_cast<T>(std::rint(unit * 50000) * M_PI_2l);
      case 5: return static_cast<T>(unit * 12);
      default: return static_cast<T>(unit * 1.5L);
    }
  }
}

// The edge values, then random ones.
template <class T>
std::vector<T> sample_values(size_t count, uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<T> values = edge_values<T>();
  while (values.size() < count) values.push_back(random_value<T>(random));
  return values;
}

template <class T>
struct Pairs {
  std::vector<T> x;
  std::vector<T> y;
};

// Every pair of edge values, then random pairs.
template <class T>
Pairs<T> sample_pairs(size_t count, uint64_t seed = 1) {
  Pairs<T> pairs;
  for (const T x : edge_values<T>()) {
    for (const T y : edge_values<T>()) {
      pairs.x.push_back(x);
      pairs.y.push_back(y);
    }
  }
  for (std::mt19937_64 random(seed); pairs.x.size() < count;) {
    pairs.x.push_back(random_value<T>(random));
    pairs.y.push_back(random_value<T>(random));
  }
  return pairs;
}

// Infinite if a NaN, an infinity or a zero's sign is wrong.
template <class T>
Exact ulp_error(T actual, Exact expected) {
  using Limits = std::numeric_limits<T>;
  constexpr Exact wrong = std::numeric_limits<Exact>::infinity();
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) == std::isnan(expected) ? 0 : wrong;
  if (expected == 0 || std::isinf(static_cast<T>(expected))) {
    return actual == static_cast<T>(expected) && std::signbit(actual) == std::signbit(expected) ? 0 : wrong;
  }
  const int exponent = std::max(std::ilogb(expected), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - expected), Limits::digits - 1 - exponent);
}

}  // namespace heddle::conformance
