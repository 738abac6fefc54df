#include "compiler/footprint/region.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

namespace heddle::compiler::footprint {
namespace {

// With 64-bit factors, these keep every bound within 128 bits.
constexpr Interval variable_limits{-(Wide{1} << 48), Wide{1} << 48};
constexpr Interval inequality_limits{-(Wide{1} << 56), Wide{1} << 56};
// Bounding a sum takes time for each.
constexpr std::size_t most_inequalities = 24;

Interval common(const Interval& a, const Interval& b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

// The integers that `factor` times over lie in `range`.
Interval divided(const Interval& range, Wide factor) {
  if (factor == 1) return range;
  if (factor < 0) return divided({-range.high, -range.low}, -factor);
  return {-divide_down(-range.low, factor), divide_down(range.high, factor)};
}

// The least 64-bit integer counts as an overflow, so that every factor can be negated.
bool multiply_add(std::int64_t start, std::int64_t times, std::int64_t other, std::int64_t& result) {
  const Wide exact = start + Wide{times} * other;
  result = static_cast<std::int64_t>(exact);
  return result == exact && result != std::numeric_limits<std::int64_t>::min();
}

}  // namespace

std::int64_t Sum::factor_of(Variable variable) const {
  const auto found = std::ranges::find(addends(), variable, &Addend::variable);
  return found == addends().end() ? 0 : found->factor;
}

bool Sum::has_addends_of(const Sum& other) const { return std::ranges::equal(addends(), other.addends()); }

std::optional<Sum> Sum::plus(std::int64_t times, const Sum& other) const {
  Sum result;
  if (!multiply_add(constant, times, other.constant, result.constant)) return std::nullopt;
  for (std::size_t own = 0, its = 0; own < size_ || its < other.size_;) {
    const bool has_own = own < size_ && (its == other.size_ || addends_[own].variable <= other.addends_[its].variable);
    const Variable variable = has_own ? addends_[own].variable : other.addends_[its].variable;
    const bool has_its = its < other.size_ && other.addends_[its].variable == variable;
    std::int64_t factor = 0;
    if (!multiply_add(has_own ? addends_[own++].factor : 0, times, has_its ? other.addends_[its++].factor : 0,
                      factor) ||
        (factor != 0 && result.size_ == addends_.size()))
      return std::nullopt;
    result.append(variable, factor);
  }
  return result;
}

std::optional<Sum> Region::add_variable(Interval range) {
  if (range.empty() || !variable_limits.contains(range)) return std::nullopt;
  if (range.width() == 0) return Sum(static_cast<std::int64_t>(range.low));
  Sum sum;
  sum.append(static_cast<Variable>(boxes_.size()), 1);
  boxes_.push_back(range);
  return sum;
}

bool Region::restrict(Variable variable, Interval range) {
  Interval& now = boxes_[static_cast<std::size_t>(variable)];
  if (range.contains(now)) return true;
  range = common(range, now);
  if (range.empty()) return false;
  changes_.emplace_back(variable, now);
  now = range;
  return true;
}

bool Region::restrict(const Sum& given, Interval range) {
  const Sum sum = without_fixed_variables(given);
  range = {range.low - sum.constant, range.high - sum.constant};
  if (sum.addends().empty()) return range.contains({0, 0});

  std::int64_t divisor = 0;
  for (const auto& [variable, factor] : sum.addends()) divisor = std::gcd(divisor, factor);
  if (sum.addends().front().factor < 0) divisor = -divisor;
  Inequality inequality{Sum(), divided(range, divisor)};
  for (const auto& [variable, factor] : sum.addends()) inequality.sum.append(variable, factor / divisor);
  if (sum.addends().size() == 1) return restrict(sum.addends().front().variable, inequality.range);

  const Interval before = bounds(inequality.sum);
  if (inequality.range.contains(before)) return !before.empty();
  inequality.range = common(inequality.range, before);
  if (inequality.range.empty() || !narrow_boxes(inequality)) return false;
  if (without_fixed_variables(inequality.sum).addends().size() < sum.addends().size())
    return restrict(inequality.sum, inequality.range);
  if (inequality_limits.contains(inequality.range) && inequalities_.size() < most_inequalities)
    inequalities_.push_back(inequality);
  return true;
}

bool Region::narrow_boxes(const Inequality& inequality) {
  const Interval all = box(inequality.sum);
  return std::ranges::all_of(inequality.sum.addends(), [&](const Sum::Addend& addend) {
    const Interval own = box(addend.variable);
    const Wide one_end = addend.factor * own.low, other_end = addend.factor * own.high;
    const Interval rest{all.low - std::min(one_end, other_end), all.high - std::max(one_end, other_end)};
    return restrict(addend.variable,
                    divided({inequality.range.low - rest.high, inequality.range.high - rest.low}, addend.factor));
  });
}

Interval Region::box(const Sum& sum) const {
  Interval result{sum.constant, sum.constant};
  for (const auto& [variable, factor] : sum.addends()) {
    const Interval range = box(variable);
    result.low += factor * (factor > 0 ? range.low : range.high);
    result.high += factor * (factor > 0 ? range.high : range.low);
  }
  return result;
}

Interval Region::bounds(const Sum& sum) const {
  if (inequalities_.empty() || sum.addends().empty()) return box(sum);
  return {-greatest(sum, -1), greatest(sum, 1)};
}

// Bounds `sign` times the sum from above. It takes away multiples of the inequalities, wherever that cancels a variable
// and helps.
Wide Region::greatest(Sum sum, int sign) const {
  const auto end_of = [](const Interval& range, Wide times) { return times * (times > 0 ? range.high : range.low); };
  Wide taken = 0;
  Wide best = end_of(box(sum), sign);
  for (const auto& [side, range] : std::views::reverse(inequalities_)) {
    std::int64_t tried = 0;
    for (const auto& [variable, factor] : side.addends()) {
      const std::int64_t own = sum.factor_of(variable);
      if (own == 0 || own % factor != 0 || own / factor == tried) continue;
      tried = own / factor;
      const std::optional<Sum> rest = sum.plus(-tried, side);
      if (!rest) continue;
      const Wide now_taken = taken + end_of(range, Wide{sign} * tried);
      const Wide bound = now_taken + end_of(box(*rest), sign);
      if (bound >= best) continue;
      best = bound;
      taken = now_taken;
      sum = *rest;
      break;
    }
  }
  return best;
}

Sum Region::without_fixed_variables(const Sum& sum) const {
  Sum result(sum.constant);
  for (const auto& [variable, factor] : sum.addends()) {
    const Interval range = box(variable);
    std::int64_t constant = 0;
    if (range.width() == 0 && multiply_add(result.constant, factor, static_cast<std::int64_t>(range.low), constant))
      result.constant = constant;
    else
      result.append(variable, factor);
  }
  return result;
}

void Region::go_back(const Mark& mark) {
  for (; changes_.size() > mark.changes; changes_.pop_back())
    boxes_[static_cast<std::size_t>(changes_.back().first)] = changes_.back().second;
  boxes_.resize(mark.variables);
  inequalities_.resize(mark.inequalities);
}

}  // namespace heddle::compiler::footprint
