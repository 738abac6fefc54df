#include "tests/standin/ptx/floats.h"

#include <algorithm>
#include <cfenv>
#include <limits>

namespace heddle::standin::ptx {
namespace {

constexpr unsigned half_infinity = 0x7C00;

void set_rounding(const Step& step, Warp&, LaneMask) {
  constexpr std::array modes = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[step.immediate]);
}

}  // namespace

std::optional<Rounding> take_rounding(Instruction& in, bool to_integer) {
  constexpr std::array<std::string_view, 4> names = {"rni", "rzi", "rmi", "rpi"};
  for (std::size_t index = 0; index < names.size(); ++index)
    if (in.take(names[index].substr(0, to_integer ? 3 : 2))) return static_cast<Rounding>(index);
  return std::nullopt;
}

void with_rounding(Instruction& in, std::optional<Rounding> rounding, const std::function<void()>& emit) {
  if (rounding.value_or(Rounding::nearest) == Rounding::nearest) return emit();
  in.emit(set_rounding).immediate = static_cast<std::uint64_t>(*rounding);
  emit();
  in.emit(set_rounding).immediate = static_cast<std::uint64_t>(Rounding::nearest);
}

double double_from_half(std::uint16_t half) {
  const int exponent = half >> 10 & 31;
  const int fraction = half & 1023;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return half >> 15 ? -size : size;
}

std::uint16_t half_from_double(double value) {
  if (std::isnan(value)) return 0x7FFF;
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return static_cast<std::uint16_t>(sign | half_infinity);
  // Past the greatest half, 65504, this rounds to infinity in just the modes in which any greater number does.
  value = std::clamp(value, -65535.0, 65535.0);
  const int exponent = std::max(std::ilogb(value), -14);
  const auto units = static_cast<int>(std::fabs(std::nearbyint(std::ldexp(value, 10 - exponent))));
  return static_cast<std::uint16_t>(sign | static_cast<unsigned>(((exponent + 14) << 10) + units));
}

Row widened_half(Instruction& in, Row halves, unsigned index) {
  return in.temporary([](std::uint32_t both, unsigned by) { return double_from_half(std::uint16_t(both >> by)); },
                      halves, in.builder().literal(16 * index));
}

Row flush_subnormal(Instruction& in, Type type, Row value) {
  with_float(type, [&]<class T>(T) { value = in.temporary([](T a) { return flushed(a); }, value); });
  return value;
}

Row saturate(Instruction& in, Type type, Row value) {
  with_float(type,
             [&]<class T>(T) { value = in.temporary([](T a) { return a > 0 ? std::min(a, T(1)) : T(0); }, value); });
  return value;
}

}  // namespace heddle::standin::ptx
