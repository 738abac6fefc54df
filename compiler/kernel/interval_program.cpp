#include "compiler/kernel/interval_program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include "compiler/cache/packer.h"

namespace heddle::compiler {
namespace {

using Exact = __int128;  // Holds the product of any two integers of a kernel.

struct Interval {
  Exact low;
  Exact high;

  bool is_single() const { return low == high; }
  bool lies_in(const Interval& other) const { return low >= other.low && high <= other.high; }
};

// It fits no type.
constexpr Interval unbounded{-(Exact{1} << 100), Exact{1} << 100};

Interval whole_type(unsigned bits) { return {INT64_MIN >> (64 - bits), INT64_MAX >> (64 - bits)}; }
Interval covering(const Interval& a, const Interval& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

// For a function that has its extremes at the corners.
template <class Function>
Interval at_corners(const Interval& a, const Interval& b, Function function) {
  const auto [low, high] =
      std::minmax({function(a.low, b.low), function(a.low, b.high), function(a.high, b.low), function(a.high, b.high)});
  return {low, high};
}

Exact quotient(Exact a, Exact positive) { return static_cast<std::int64_t>(a) / static_cast<std::int64_t>(positive); }

Interval truth(bool may_be_false, bool may_be_true) { return {may_be_true ? -1 : 0, may_be_false ? 0 : -1}; }

// The result, had nothing wrapped.
[[gnu::always_inline]] inline Interval exact_result(const IntervalProgram::Operation& step, const Interval& a,
                                                    const Interval& b, const Interval& c) {
  using enum IntervalProgram::Op;
  // An unsigned operation is the signed one while its operands are not negative.
  const bool signs_differ = step.is_unsigned && (a.low < 0 || b.low < 0);
  const bool is_shift = b.low >= 0 && b.high < step.bits;
  switch (step.op) {
    case hull: return covering(a, b);
    case below: return a.low > 0 ? Interval{0, a.high - 1} : unbounded;
    case add: return {a.low + b.low, a.high + b.high};
    case subtract: return {a.low - b.high, a.high - b.low};
    case multiply: return at_corners(a, b, std::multiplies());
    case divide: return signs_differ || b.low <= 0 ? unbounded : at_corners(a, b, quotient);
    case remainder:
      if (b.low <= 0) return unbounded;
      if (signs_differ) return {0, b.high - 1};
      return {std::clamp<Exact>(a.low, 1 - b.high, 0), std::clamp<Exact>(a.high, 0, b.high - 1)};
    case shift_left: return is_shift ? at_corners(a, b, [](Exact x, Exact n) { return x << n; }) : unbounded;
    case shift_right:
      if (!is_shift) return unbounded;
      return at_corners(signs_differ ? Interval{0, (Exact{1} << step.bits) - 1} : a, b,
                        [](Exact x, Exact n) { return x >> n; });
    case bit_and:
      if (a.is_single() && b.is_single()) return {a.low & b.low, a.low & b.low};
      if (a.low < 0 && b.low < 0) return unbounded;
      return {0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high)};
    case bit_or:
      if (a.low < 0 || b.low < 0) return unbounded;
      return {0, (Exact{1} << std::bit_width(static_cast<std::uint64_t>(a.high | b.high))) - 1};
    case minimum:
      if (!signs_differ) return {std::min(a.low, b.low), std::min(a.high, b.high)};
      return a.low >= 0 ? Interval{0, a.high} : b.low >= 0 ? Interval{0, b.high} : unbounded;
    case maximum: return signs_differ ? unbounded : Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    case zero_extend: return a.low >= 0 ? a : Interval{0, (Exact{1} << step.value) - 1};
    case equal: return truth(!a.is_single() || !b.is_single() || a.low != b.low, a.low <= b.high && b.low <= a.high);
    case less: return signs_differ ? unbounded : truth(a.high >= b.low, a.low < b.high);
    case choice: return !a.is_single() ? covering(b, c) : a.low != 0 ? b : c;
    case count_up:
      return b.low < 0 || signs_differ || (step.is_unsigned && c.low < 0)
                 ? unbounded
                 : Interval{a.low, std::max(a.high, c.high) + b.high};
    case count_down: {
      const Exact lowest = std::min(a.low, c.low) + b.low;
      return b.high > 0 || (step.is_unsigned && lowest < 0) ? unbounded : Interval{lowest, a.high};
    }
    case turns: {
      const Exact least_step = std::max(b.low, -b.high);
      const bool may_have_wrapped = whole_type(static_cast<unsigned>(step.value)).lies_in(a);
      return least_step <= 0 || may_have_wrapped ? unbounded : Interval{0, (a.high - a.low) / least_step + 1};
    }
    default: return unbounded;
  }
}

std::int64_t read_field(std::span<const std::byte> block, const IntervalProgram::Operation& field) {
  const auto offset = static_cast<std::size_t>(field.value);
  assert(offset + field.bits / 8 <= block.size());
  const auto read = [&](auto number) -> std::int64_t {
    std::memcpy(&number, block.data() + offset, sizeof number);
    return number;
  };
  if (field.bits >= 32) return field.bits == 32 ? read(std::int32_t{}) : read(std::int64_t{});
  return field.bits == 8 ? read(std::int8_t{}) : read(std::int16_t{});
}

// Calls overflows(index) for each step that may, until that returns false. Gives the highest value of the last step, if
// it comes to that.
template <class Listener>
std::optional<std::int64_t> evaluate(std::span<const IntervalProgram::Operation> steps,
                                     std::span<const std::byte> block, Listener overflows) {
  using enum IntervalProgram::Op;
  assert(!steps.empty() && steps.size() <= IntervalProgram::most_steps);
  struct Known {
    std::int64_t low, high;
  };
  std::array<Known, IntervalProgram::most_steps> known;  // Filled in order.
  const auto at = [&](IntervalProgram::Step step) {
    return Interval{known[index_of(step)].low, known[index_of(step)].high};
  };
  known[0] = {INT64_MIN, INT64_MAX};
  if (!overflows(0)) return std::nullopt;
  for (std::size_t index = 1; index < steps.size(); ++index) {
    const IntervalProgram::Operation& step = steps[index];
    if (step.op == constant || step.op == field) {
      known[index].low = known[index].high = step.op == field ? read_field(block, step) : step.value;
      continue;
    }
    Interval result = exact_result(step, at(step.a), at(step.b), at(step.c));
    if (const Interval type = whole_type(step.bits); !result.lies_in(type)) {
      if (!overflows(index)) return std::nullopt;
      result = type;
    }
    known[index] = {static_cast<std::int64_t>(result.low), static_cast<std::int64_t>(result.high)};
  }
  return known[steps.size() - 1].high;
}

}  // namespace

void transfer(Packer& packer, IntervalProgram::Operation& step) {
  auto& [op, bits, is_unsigned, must_not_overflow, a, b, c, value] = step;
  packer(op, bits, is_unsigned, must_not_overflow, a, b, c, value);
}

std::vector<bool> IntervalProgram::proved_for(std::span<const std::byte> block) const {
  std::vector<bool> proved(steps.size(), true);
  evaluate(steps, block, [&](std::size_t index) {
    proved[index] = false;
    return true;
  });
  return proved;
}

bool IntervalProgram::holds(std::span<const std::byte> block) const {
  return steps.empty() || evaluate(steps, block, [&](std::size_t index) { return !steps[index].must_not_overflow; });
}

std::int64_t IntervalProgram::highest(std::span<const std::byte> block) const {
  return *evaluate(steps, block, [](std::size_t) { return true; });
}

void IntervalProgram::drop_unused(std::optional<Step> last) {
  std::vector<bool> is_used(steps.size());
  if (last) is_used[index_of(*last)] = true;
  for (std::size_t index = steps.size(); index-- > 0;) {
    const Operation& step = steps[index];
    if (!is_used[index] && !step.must_not_overflow) continue;
    for (const std::size_t used : {index, index_of(step.a), index_of(step.b), index_of(step.c)}) is_used[used] = true;
  }
  std::vector<Step> renumbered(steps.size());
  std::vector<Operation> kept;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (!is_used[index]) continue;
    renumbered[index] = static_cast<Step>(kept.size());
    Operation& step = kept.emplace_back(steps[index]);
    for (Step* operand : {&step.a, &step.b, &step.c}) *operand = renumbered[index_of(*operand)];
  }
  steps = std::move(kept);
}

}  // namespace heddle::compiler
