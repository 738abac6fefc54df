#include "tests/differential/buffers.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "tests/differential/random.h"

namespace heddle::differential {
namespace {

std::uint64_t random_integer(Random& random, unsigned bits) {
  switch (random.below(8)) {
    case 0: return random.below(8);
    case 1: return std::uint64_t{random.below(600)} - 300;
    case 2: return (std::uint64_t{1} << (bits - 1)) + random.below(4) - 2;
    case 3: return (std::uint64_t{1} << random.below(bits)) - random.below(2);
    default: return random.bits();
  }
}

template <class Real>
Real random_real(Random& random) {
  using Limits = std::numeric_limits<Real>;
  const Real sign = random.one_in(2) ? 1 : -1;
  const Real fraction = 1 + std::ldexp(static_cast<Real>(random.bits()), -64);
  switch (random.below(8)) {
    case 0:
      return sign * random.one_of<Real>({0, 0, 1, Limits::infinity(), Limits::quiet_NaN(), Limits::max(), Limits::min(),
                                         Limits::denorm_min(), std::nextafter(Real{0.5}, Real{0})});
    case 1: return sign * std::ldexp(Real{1}, random.one_of({7, 8, 15, 16, 23, 31, 32, 52, 63, 64}));
    case 2: return sign * std::ldexp(fraction, static_cast<int>(random.below(70)));
    case 3:
    case 4: return sign * static_cast<Real>(random.below(600)) / 2;
    default: return sign * std::ldexp(fraction, static_cast<int>(random.below(12)) - 4);
  }
}

std::uint64_t random_element(Random& random, Type type) {
  if (type.scalar == Scalar::f32) return std::bit_cast<std::uint32_t>(random_real<float>(random));
  if (type.scalar == Scalar::f64) return std::bit_cast<std::uint64_t>(random_real<double>(random));
  return random_integer(random, 8 * type.scalar_bytes());
}

std::uint64_t element_of(const std::string& buffer, Type type, std::size_t index) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &buffer[index * type.scalar_bytes()], type.scalar_bytes());
  return bits;
}

bool is_nan(std::uint64_t bits, Type type) {
  if (type.scalar == Scalar::f32) return std::isnan(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return type.scalar == Scalar::f64 && std::isnan(std::bit_cast<double>(bits));
}

}  // namespace

Buffers initial_buffers(const Setup& setup) {
  Buffers buffers;
  for (std::size_t buffer = 0; buffer < buffer_count; ++buffer) {
    Random random(setup.seed * buffer_count + buffer);
    const Type type = setup.type_of(buffer);
    buffers[buffer].resize(setup.elements() * type.scalar_bytes());
    for (std::size_t at = 0; at < buffers[buffer].size(); at += type.scalar_bytes()) {
      const std::uint64_t bits = random_element(random, type);
      std::memcpy(&buffers[buffer][at], &bits, type.scalar_bytes());
    }
  }
  return buffers;
}

std::optional<std::string> difference(const Setup& setup, const Buffers& actual, const Buffers& expected) {
  std::string first;
  std::size_t count = 0;
  for (std::size_t buffer = 0; buffer < buffer_count; ++buffer) {
    if (actual[buffer] == expected[buffer]) continue;
    const Type type = setup.type_of(buffer);
    for (std::size_t index = 0; index < setup.elements(); ++index) {
      const std::uint64_t is = element_of(actual[buffer], type, index);
      const std::uint64_t should_be = element_of(expected[buffer], type, index);
      if (is == should_be || (is_nan(is, type) && is_nan(should_be, type)) || count++ != 0) continue;
      first = fmt::format("{}[{}] is {:#x} and should be {:#x}", buffer_names[buffer], index, is, should_be);
    }
  }
  if (count == 0) return std::nullopt;
  return fmt::format("{} ({} wrong in all)", first, count);
}

}  // namespace heddle::differential
