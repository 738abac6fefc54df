#include "compiler/footprint/interpreter.h"

#include <algorithm>
#include <cstring>

namespace heddle::compiler::footprint {
namespace {

// A few milliseconds. A stencil of 27 points takes about a thousand steps.
constexpr std::size_t most_steps = 30'000;
// This runs on the program's threads, where it should need no more than about 100 KiB of stack.
constexpr std::size_t most_depth = 64;

}  // namespace

class Interpreter::Step {
 public:
  explicit Step(Interpreter& interpreter) : interpreter_(interpreter) {
    ++interpreter.steps_;
    ++interpreter.depth_;
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() { --interpreter_.depth_; }

  bool is_too_many() const { return interpreter_.steps_ > most_steps || interpreter_.depth_ > most_depth; }

 private:
  Interpreter& interpreter_;
};

Interpreter::Scope::Scope(Interpreter& interpreter)
    : interpreter_(interpreter), mark_(interpreter.arithmetic_.mark()), known_(interpreter.known_.size()) {}

Interpreter::Scope::~Scope() {
  for (auto& known = interpreter_.known_; known.size() > known_; known.pop_back())
    interpreter_.places_[static_cast<std::size_t>(known.back().first)] = 0;
  interpreter_.arithmetic_.go_back(mark_);
}

std::uint64_t read_field(const Node& field, std::span<const std::byte> block) {
  std::uint64_t value = 0;
  std::memcpy(&value, block.data() + field.value, field.bits / 8U);
  return value;
}

Interpreter::Interpreter(const Formula& formula, std::span<const std::byte> block, const Groups& groups)
    : formula_(formula), block_(block), places_(formula.nodes.size()) {
  LaunchHeader header;
  std::memcpy(&header, block.data(), sizeof header);
  known_.reserve(std::min<std::size_t>(places_.size(), 64));
  for (std::size_t d = 0; d < ids_.size(); ++d) ids_[d] = make_ids(header, groups, d);
}

Interpreter::Ids Interpreter::make_ids(const LaunchHeader& header, const Groups& groups, std::size_t d) {
  const Wide size = header.local_size[d];
  const Wide first = groups.first[d], last = groups.end[d] - 1;
  const Interval items{first * size, std::min<Wide>((last + 1) * size, header.global_size[d]) - 1};
  const auto sees_groups = [&](const Node& node) {
    return node.op >= Op::local_id && node.op <= Op::local_size && node.value == static_cast<std::int64_t>(d);
  };
  Ids ids;
  if (std::ranges::any_of(formula_.nodes, sees_groups)) {
    ids.group = region().add_variable({first, last});
    ids.local = region().add_variable({0, size - 1});
    ids.global = plus(ids.local, static_cast<std::int64_t>(size), ids.group);
    if (ids.global) region().restrict(*ids.global, items);
    is_exact_ &= ids.global && items.contains(region().bounds(*ids.global));
  } else {
    ids.global = region().add_variable(items);
    is_exact_ &= ids.global.has_value();
  }
  ids.global = plus(ids.global, 1, Sum(static_cast<std::int64_t>(header.global_offset[d])));
  if (const Wide last_size = items.high + 1 - last * size; last_size == size || first == last)
    ids.local_size = Sum(static_cast<std::int64_t>(last_size));
  return ids;
}

void Interpreter::remember(Term term, const Value& value) {
  known_.emplace_back(term, value);
  places_[static_cast<std::size_t>(term)] = static_cast<std::uint16_t>(known_.size());
}

// Nothing is remembered once the work has been too much, since the counters that the term depends on may not have been.
Value Interpreter::value(Term term) {
  if (const std::size_t place = places_[static_cast<std::size_t>(term)]) return known_[place - 1].second;
  const Step step(*this);
  if (term == Term::unknown || step.is_too_many()) {
    if (term != Term::unknown) steps_ = most_steps;
    return std::nullopt;
  }
  const unsigned bits = formula_[term].bits;
  Value result = Arithmetic::wrapped(compute(term), bits);
  if (!result) result = arithmetic_.exact(result, bits, true);
  remember(term, result);
  return result;
}

Value Interpreter::compute(Term term) {
  const Node& node = formula_[term];
  const auto ids = [&]() -> const Ids& { return ids_[static_cast<std::size_t>(node.value)]; };
  switch (node.op) {
    case Op::constant: return plus(Sum(), 1, Sum(node.value));
    case Op::field: return plus(Sum(), 1, Sum(static_cast<std::int64_t>(read_field(node, block_))));
    case Op::global_id: return ids().global;
    case Op::local_id: return ids().local;
    case Op::group_id: return ids().group;
    case Op::local_size: return ids().local_size ? ids().local_size : region().add_variable({1, Wide{1} << 20});
    // A counter is evaluated before whatever varies in its loop, which last_iteration relies on.
    case Op::counter: {
      value(node.a);
      const std::optional<Wide> last = last_iteration(term, node.b);
      return last ? region().add_variable({0, *last}) : std::nullopt;
    }
    case Op::opaque:
    case Op::either: value(static_cast<Term>(node.value)); return node.op == Op::either ? choose(node) : std::nullopt;
    case Op::resize: return formula_[node.a].bits < node.bits ? exact(node.a, node.is_signed != 0) : value(node.a);
    default: {
      const Value a = value(node.a);
      return arithmetic_.apply(node, a, value(node.b));
    }
  }
}

Value Interpreter::choose(const Node& either) {
  const auto range_of = [&](const Node& given) -> std::optional<Interval> {
    const Scope scope(*this);
    if (!assume(given.a)) return std::nullopt;
    const Value number = exact(given.b, true);
    return number ? region().bounds(*number) : Interval{};
  };
  const Node &first = formula_[either.a], &second = formula_[either.b];
  if (!is_possible(first.a)) return value(second.b);
  if (!is_possible(second.a)) return value(first.b);
  const std::optional<Interval> one = range_of(first), other = range_of(second);
  return one && other ? arithmetic_.any_of(*one, *other) : std::nullopt;
}

// How far the right side is above the left.
Value Interpreter::lead(const Node& comparison) {
  const Value left = exact(comparison.a, comparison.is_signed != 0);
  return plus(exact(comparison.b, comparison.is_signed != 0), -1, left);
}

// Guesses from the first two iterations, and then makes sure that the loop cannot go on from the one guessed.
std::optional<Wide> Interpreter::last_iteration(Term counter, Term goes_on) {
  const Step step(*this);
  const Node& node = formula_[goes_on];
  if (step.is_too_many()) return std::nullopt;
  if (node.op == Op::both) {
    const std::optional<Wide> one = last_iteration(counter, node.a), other = last_iteration(counter, node.b);
    return one && other ? std::min(one, other) : one ? one : other;
  }
  if (node.op != Op::less && node.op != Op::less_or_equal && node.op != Op::unequal) return std::nullopt;

  const auto lead_in = [&](std::int64_t iteration) {
    const Scope scope(*this);
    remember(counter, Sum(iteration));
    const Value sum = lead(node);
    return sum ? region().bounds(*sum) : Interval{};
  };
  const Interval at_first = lead_in(0), at_second = lead_in(1);
  const bool falls = node.op != Op::unequal || at_first.high > 0;
  const Wide distance = falls ? at_first.high + (node.op == Op::less_or_equal ? 1 : 0) : -at_first.low;
  const Wide rate = falls ? at_first.high - at_second.high : at_second.low - at_first.low;
  if (distance > 0 && rate <= 0) return std::nullopt;
  const Wide last = distance > 0 ? (distance + rate - 1) / rate : 0;

  const Scope scope(*this);
  remember(counter, region().add_variable({last, last}));
  return assume(goes_on) ? std::nullopt : std::optional(last);
}

bool Interpreter::is_possible(Term condition) {
  const Step step(*this);
  const Node& node = formula_[condition];
  if (step.is_too_many()) return true;
  if (node.op == Op::one_of) return is_possible(node.a) || is_possible(node.b);
  const Scope scope(*this);
  return node.op == Op::both ? assume(node.a) && is_possible(node.b) : assume(condition);
}

bool Interpreter::assume(Term condition) {
  const Step step(*this);
  const Node& node = formula_[condition];
  if (condition == Term::never) return false;
  if (condition == Term::always || step.is_too_many()) return true;
  if (node.op == Op::both) return assume(node.a) && assume(node.b);
  if (node.op != Op::one_of) return assume_comparison(node);
  if (!is_possible(node.a)) return assume(node.b);
  return is_possible(node.b) || assume(node.a);
}

bool Interpreter::assume_comparison(const Node& node) {
  if (node.op == Op::equal || node.op == Op::unequal) {
    const Value left = value(node.a);
    const Value gap = arithmetic_.exact(Arithmetic::wrapped(plus(value(node.b), -1, left), node.bits), node.bits, true);
    if (!gap) return true;
    if (node.op == Op::equal) return region().restrict(*gap, {0, 0});
    const Interval bounds = region().bounds(*gap);
    return region().restrict(*gap, {bounds.low == 0 ? 1 : -infinity, bounds.high == 0 ? -1 : infinity});
  }

  // Below a number that is not negative, an unsigned number is the same as a signed one that is not negative either.
  Value right = exact(node.b, true);
  const bool is_small = node.is_signed == 0 && right && region().bounds(*right).low >= 0;
  const bool is_signed = node.is_signed != 0 || is_small;
  if (!is_signed) right = exact(node.b, false);
  const Value left = exact(node.a, is_signed);
  if (is_small && left && !region().restrict(*left, {.low = 0})) return false;

  const Value gap = plus(right, -1, left);
  if (!gap) return true;
  const Wide least = node.op == Op::less ? 1 : 0;
  if (!region().restrict(*gap, {.low = least})) return false;
  // Where both sides vary, each is also bounded alone, for the sake of addresses that hold only one of them.
  if (left->addends().empty() || right->addends().empty()) return true;
  return region().restrict(*left, {.high = region().bounds(*right).high - least}) &&
         region().restrict(*right, {.low = region().bounds(*left).low + least});
}

}  // namespace heddle::compiler::footprint
