#include "compiler/footprint/arithmetic.h"

#include <algorithm>
#include <bit>

namespace heddle::compiler::footprint {
namespace {

constexpr unsigned widest_shift = 62;  // The greatest power of two that a factor can be.

Interval all_values(unsigned bits, bool is_signed) {
  const Wide low = is_signed ? -(Wide{1} << (bits - 1)) : 0;
  return {low, low + (Wide{1} << bits) - 1};
}

std::int64_t sign_extended(std::int64_t value, unsigned bits) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

constexpr std::int64_t power_of_two(unsigned exponent) { return std::int64_t{1} << exponent; }

}  // namespace

Value Arithmetic::wrapped(const Value& value, unsigned bits) {
  if (!value || bits == 64) return value;
  Sum result(sign_extended(value->constant, bits));
  for (const auto& [variable, factor] : value->addends()) result.append(variable, sign_extended(factor, bits));
  return result;
}

void Arithmetic::go_back(const Mark& mark) {
  region.go_back(mark.region);
  quotients_.erase(quotients_.begin() + static_cast<std::ptrdiff_t>(mark.quotients), quotients_.end());
}

std::optional<std::int64_t> Arithmetic::constant(const Value& value) const {
  if (!value) return std::nullopt;
  const Interval range = region.box(*value);
  return range.width() == 0 ? std::optional(static_cast<std::int64_t>(range.low)) : std::nullopt;
}

Value Arithmetic::exact(const Value& value, unsigned bits, bool is_signed) {
  const Interval all = all_values(bits, is_signed);
  if (value && (all.contains(region.box(*value)) || all.contains(region.bounds(*value)))) return value;
  if (bits > widest_shift) return std::nullopt;
  const Sum low(static_cast<std::int64_t>(all.low));
  return plus(modulo(plus(value, -1, low), power_of_two(bits)), 1, low);
}

Interval Arithmetic::range(const Value& value, unsigned bits, bool is_signed) {
  const Interval all = all_values(bits, is_signed);
  const Value number = exact(value, bits, is_signed);
  const Interval bounds = number ? region.bounds(*number) : all;
  return {std::clamp(bounds.low, all.low, all.high), std::clamp(bounds.high, all.low, all.high)};
}

Value Arithmetic::quotient(const Sum& dividend, std::int64_t divisor) {
  for (const Quotient& known : quotients_)
    if (known.divisor == divisor && known.dividend.constant == dividend.constant &&
        known.dividend.has_addends_of(dividend))
      return known.result;

  const auto quotients_of = [&](const Sum& sum) {
    const Interval bounds = region.bounds(sum);
    return Interval{divide_down(bounds.low, divisor), divide_down(bounds.high, divisor)};
  };
  Sum whole;
  Sum rest(dividend.constant);
  for (const auto& [variable, factor] : dividend.addends()) {
    if (factor % divisor == 0)
      whole.append(variable, factor / divisor);
    else
      rest.append(variable, factor);
  }
  if (const Interval carry = quotients_of(rest); carry.width() == 0) return plus(whole, 1, region.add_variable(carry));

  const Value result = region.add_variable(quotients_of(dividend));
  const Value remainder = plus(dividend, -divisor, result);
  if (!remainder) return result;
  region.restrict(*remainder, {0, divisor - 1});
  quotients_.push_back({dividend, divisor, *result});
  return result;
}

Value Arithmetic::modulo(const Value& dividend, std::int64_t divisor) {
  const Interval all{0, divisor - 1};
  if (!dividend) return region.add_variable(all);
  const Value result = plus(dividend, -divisor, quotient(*dividend, divisor));
  return result && all.contains(region.bounds(*result)) ? result : region.add_variable(all);
}

// Ranges that lie far apart, as on the two sides of a periodic border, are told apart by a variable that is 0 or 1.
Value Arithmetic::any_of(Interval one, Interval other) {
  if (other.low < one.low) std::swap(one, other);
  const Interval hull{one.low, std::max(one.high, other.high)};
  const Wide width = std::max(one.width(), other.width());
  if (other.low - one.high <= 1 || hull.width() > power_of_two(32)) return region.add_variable(hull);
  const Value in_first = region.add_variable({one.high - width, one.high});
  const Value result =
      plus(in_first, static_cast<std::int64_t>(other.low - one.high + width), region.add_variable({0, 1}));
  if (result) region.restrict(*result, hull);
  return result;
}

Value Arithmetic::apply(const Node& node, const Value& a, const Value& b) {
  switch (node.op) {
    case Op::add: return plus(a, 1, b);
    case Op::subtract: return plus(a, -1, b);
    case Op::multiply: return multiply(a, b, node.bits);
    case Op::divide:
    case Op::remainder: return divide(node, a, b);
    case Op::shift_left:
    case Op::shift_right: return shift(node, a, b);
    case Op::minimum:
    case Op::maximum: return extreme(node, a, b);
    default: return constant(a) && !constant(b) ? bitwise(node, b, a) : bitwise(node, a, b);
  }
}

Value Arithmetic::multiply(const Value& a, const Value& b, unsigned bits) {
  if (const auto factor = constant(a)) return plus(Sum(), sign_extended(*factor, bits), b);
  if (const auto factor = constant(b)) return plus(Sum(), sign_extended(*factor, bits), a);
  const Interval x = range(a, bits, true), y = range(b, bits, true);
  const auto [low, high] = std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return region.add_variable({low, high});
}

Value Arithmetic::divide(const Node& node, const Value& a, const Value& b) {
  const bool is_signed = node.is_signed != 0;
  const Value dividend = exact(a, node.bits, is_signed);
  const Interval x = range(dividend, node.bits, is_signed), y = range(b, node.bits, is_signed);
  if (y.low <= 0 || y.empty() || y.high > power_of_two(widest_shift)) return std::nullopt;
  if (y.width() == 0 && x.low >= 0) {
    const auto divisor = static_cast<std::int64_t>(y.low);
    if (node.op == Op::remainder) return modulo(dividend, divisor);
    if (dividend) return quotient(*dividend, divisor);
  }
  if (node.op == Op::remainder)
    return region.add_variable({std::clamp<Wide>(x.low, 1 - y.high, 0), std::clamp<Wide>(x.high, 0, y.high - 1)});
  return region.add_variable({std::min(x.low / y.low, x.low / y.high), std::max(x.high / y.low, x.high / y.high)});
}

Value Arithmetic::shift(const Node& node, const Value& a, const Value& b) {
  const Interval places = range(b, node.bits, false);
  if (places.empty() || places.high >= node.bits || places.high > widest_shift) return std::nullopt;
  const std::int64_t least = power_of_two(static_cast<unsigned>(places.low));
  const std::int64_t most = power_of_two(static_cast<unsigned>(places.high));
  if (node.op == Op::shift_left && least == most)
    return plus(Sum(), least, wrapped(a, node.bits - static_cast<unsigned>(places.low)));
  if (node.op == Op::shift_left) return multiply(a, region.add_variable({least, most}), 64);
  const Value number = exact(a, node.bits, node.is_signed != 0);
  if (number && least == most) return quotient(*number, least);
  const Interval x = range(number, node.bits, node.is_signed != 0);
  return region.add_variable(
      {divide_down(x.low, x.low < 0 ? least : most), divide_down(x.high, x.high < 0 ? most : least)});
}

// Nothing unless the mask is one run of bits.
Value Arithmetic::masked(const Value& value, std::uint64_t mask, unsigned bits) {
  mask &= ~std::uint64_t{0} >> (64 - bits);
  if (mask == 0) return Sum();
  const auto first = static_cast<unsigned>(std::countr_zero(mask));
  const auto end = static_cast<unsigned>(std::bit_width(mask));
  if (std::popcount(mask) != static_cast<int>(end - first) || (end == bits ? first : end) > widest_shift)
    return std::nullopt;
  const Value below_end = end == bits ? value : modulo(value, power_of_two(end));
  if (first == 0 || !below_end) return below_end;
  return plus(Sum(), power_of_two(first), quotient(*below_end, power_of_two(first)));
}

Value Arithmetic::bitwise(const Node& node, const Value& a, const Value& b) {
  const auto left = constant(a), right = constant(b);
  if (left && right)
    return plus(Sum(), 1,
                Sum(node.op == Op::bit_and  ? *left & *right
                    : node.op == Op::bit_or ? *left | *right
                                            : *left ^ *right));

  Value shared = right ? masked(a, static_cast<std::uint64_t>(*right), node.bits) : std::nullopt;
  if (!shared)
    shared = region.add_variable({0, std::min(range(a, node.bits, false).high, range(b, node.bits, false).high)});
  // a | b is a + b - (a & b), and a ^ b is a + b - 2 (a & b).
  return node.op == Op::bit_and ? shared : plus(plus(a, 1, b), node.op == Op::bit_or ? -1 : -2, shared);
}

Value Arithmetic::extreme(const Node& node, const Value& a, const Value& b) {
  const bool is_signed = node.is_signed != 0, is_least = node.op == Op::minimum;
  const Value left = exact(a, node.bits, is_signed), right = exact(b, node.bits, is_signed);
  if (const Value difference = plus(left, -1, right)) {
    const Interval lead = region.bounds(*difference);
    if (lead.high <= 0) return is_least ? left : right;
    if (lead.low >= 0) return is_least ? right : left;
  }
  const Interval x = range(left, node.bits, is_signed), y = range(right, node.bits, is_signed);
  return region.add_variable(is_least ? Interval{std::min(x.low, y.low), std::min(x.high, y.high)}
                                      : Interval{std::max(x.low, y.low), std::max(x.high, y.high)});
}

}  // namespace heddle::compiler::footprint
