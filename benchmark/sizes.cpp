#include "benchmark/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "support/text.h"

namespace heddle::benchmark {

void ScaledSizes::add(const std::string& word) {
  std::string_view rest = word;
  const auto take_after = [&](char sign, std::string_view otherwise) {
    const std::size_t at = rest.find(sign);
    if (at == std::string_view::npos) return otherwise;
    return std::exchange(rest, rest.substr(0, at)).substr(at + 1);
  };
  const auto extra = parse_number<std::uint32_t>(take_after('+', "0"));
  const auto multiple = parse_number<std::uint32_t>(take_after('%', "0"));
  const auto power = parse_number<int>(take_after('^', "1"));
  const auto base = parse_number<std::uint64_t>(rest);
  if (!extra || !multiple || !power || !base)
    throw std::invalid_argument(fmt::format("'{}' is not NUMBER[^POWER][%MULTIPLE][+EXTRA], in whole numbers", word));
  if (*multiple != 0 && *base % *multiple != 0)
    throw std::invalid_argument(fmt::format("{} is not a multiple of {}", *base, *multiple));
  sizes_[*base + *extra] = {*base, *power, *multiple};
}

void ScaledSizes::note_launch(std::uint64_t global, std::uint64_t group) {
  const auto found = sizes_.find(global);
  if (found == sizes_.end()) return;
  Size& size = found->second;
  const bool has_whole_groups = size.base % group == 0 && !sizes_.contains(group);
  size.multiple = std::lcm(std::max<std::uint64_t>(size.multiple, 1), has_whole_groups ? group : 1);
}

// The numbers of the lowest power, such as an image's sides, set the steps. Its area follows from them.
double ScaledSizes::nearest_factor(double wanted) const {
  std::map<int, std::uint64_t> steps_by_power;  // How many steps lie between the factors 0 and 1.
  for (const auto& [number, size] : sizes_)
    if (size.multiple != 0 && size.power > 0)
      steps_by_power[size.power] = std::gcd(steps_by_power[size.power], size.base / size.multiple);
  if (steps_by_power.empty()) return sizes_.empty() ? 1 : wanted;
  const int power = steps_by_power.begin()->first;
  const double steps = std::max(1.0, static_cast<double>(steps_by_power.begin()->second));
  return std::pow(std::max(1.0, std::round(std::pow(wanted, power) * steps)) / steps, 1.0 / power);
}

std::uint64_t ScaledSizes::scaled(std::uint64_t number, double factor) const {
  constexpr double rounding_error = 1e-14;  // Relative. It must not take a whole number up to the next.
  constexpr double largest = 1e13;          // Past this, that allowance could hide a whole one.
  const auto found = sizes_.find(number);
  if (found == sizes_.end()) return number;
  const Size& size = found->second;
  const double grown = static_cast<double>(size.base) * std::pow(factor, size.power);
  if (!(grown < largest)) throw std::invalid_argument(fmt::format("{} grows too large at this scale", number));
  return static_cast<std::uint64_t>(std::ceil(grown * (1 - rounding_error))) + (number - size.base);
}

}  // namespace heddle::benchmark
