// Machine arithmetic on sums of variables.
#pragma once

#include <optional>
#include <vector>

#include "compiler/footprint/formula.h"
#include "compiler/footprint/region.h"

namespace heddle::compiler::footprint {

// Equal to an integer modulo 2 to the power of its width. Nothing if the integer could be anything.
using Value = std::optional<Sum>;

// What is not linear gives a new variable of the region, with as narrow a range as can be had cheaply.
class Arithmetic {
 public:
  struct Mark {
    Region::Mark region;
    std::size_t quotients;
  };

  // For the operations from `add` to `maximum`.
  Value apply(const Node& node, const Value& a, const Value& b);
  // The integer itself, and not just its equal modulo a power of two.
  Value exact(const Value& value, unsigned bits, bool is_signed);
  // Some value that lies in one of the ranges.
  Value any_of(Interval one, Interval other);
  static Value wrapped(const Value& value, unsigned bits);

  Mark mark() const { return {region.mark(), quotients_.size()}; }
  void go_back(const Mark& mark);

  Region region;

 private:
  struct Quotient {
    Sum dividend;
    std::int64_t divisor;
    Sum result;
  };

  std::optional<std::int64_t> constant(const Value& value) const;
  Interval range(const Value& value, unsigned bits, bool is_signed);
  // These two round down. The divisor is positive.
  Value quotient(const Sum& dividend, std::int64_t divisor);
  Value modulo(const Value& dividend, std::int64_t divisor);

  Value multiply(const Value& a, const Value& b, unsigned bits);
  Value divide(const Node& node, const Value& a, const Value& b);
  Value shift(const Node& node, const Value& a, const Value& b);
  Value bitwise(const Node& node, const Value& a, const Value& b);
  Value masked(const Value& value, std::uint64_t mask, unsigned bits);
  Value extreme(const Node& node, const Value& a, const Value& b);

  std::vector<Quotient> quotients_;  // So that `i / w * w + i % w` is `i` again.
};

inline Value plus(const Value& a, std::int64_t times, const Value& b) {
  return a && b ? a->plus(times, *b) : std::nullopt;
}

}  // namespace heddle::compiler::footprint
