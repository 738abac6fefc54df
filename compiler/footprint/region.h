// Sums of integer variables, and their bounds where the variables keep to a box and to some inequalities.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace heddle::compiler::footprint {

__extension__ using Wide = __int128;

inline constexpr Wide infinity = Wide{1} << 120;  // Beyond every sum.

constexpr Wide divide_down(Wide value, Wide divisor) {
  return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0) ? 1 : 0);
}

struct Interval {  // With both ends.
  Wide low = -infinity;
  Wide high = infinity;

  bool empty() const { return low > high; }
  Wide width() const { return high - low; }
  bool contains(const Interval& other) const { return low <= other.low && other.high <= high; }
};

enum class Variable : std::uint32_t {};  // Numbered as they are made.

// A constant, plus multiples of variables.
class Sum {
 public:
  struct Addend {
    Variable variable;
    std::int64_t factor;  // Not 0.
    bool operator==(const Addend&) const = default;
  };

  explicit Sum(std::int64_t constant = 0) : constant(constant) {}

  std::span<const Addend> addends() const { return {addends_.data(), size_}; }
  std::int64_t factor_of(Variable variable) const;
  bool has_addends_of(const Sum& other) const;
  // In the order of the variables, and no more than another sum has.
  void append(Variable variable, std::int64_t factor) {
    if (factor != 0) addends_[size_++] = {variable, factor};
  }
  // Nothing on overflow, or if there would be too many addends.
  std::optional<Sum> plus(std::int64_t times, const Sum& other) const;

  std::int64_t constant;

 private:
  std::size_t size_ = 0;
  std::array<Addend, 10> addends_;
};

// A set of values of some variables. It only shrinks, until it is taken back to a mark. It may be left larger than the
// inequalities that it is given allow, but never smaller.
class Region {
 public:
  struct Inequality {
    Sum sum;  // With no constant and no common factor, and with the first factor positive.
    Interval range;
  };
  struct Mark {
    std::size_t variables, inequalities, changes;
  };

  // A constant if the range has one value, and nothing if it is empty or vast.
  std::optional<Sum> add_variable(Interval range);
  // Returns false if the region is now certain to be empty.
  bool restrict(const Sum& sum, Interval range);
  bool restrict(Variable variable, Interval range);

  Interval box(Variable variable) const { return boxes_[static_cast<std::size_t>(variable)]; }
  Interval box(const Sum& sum) const;  // Without the inequalities.
  Interval bounds(const Sum& sum) const;
  Sum without_fixed_variables(const Sum& sum) const;
  std::span<const Inequality> inequalities() const { return inequalities_; }

  Mark mark() const { return {boxes_.size(), inequalities_.size(), changes_.size()}; }
  void go_back(const Mark& mark);

 private:
  Wide greatest(Sum sum, int sign) const;
  bool narrow_boxes(const Inequality& inequality);

  std::vector<Interval> boxes_;
  std::vector<Inequality> inequalities_;
  std::vector<std::pair<Variable, Interval>> changes_;  // What boxes were before.
};

}  // namespace heddle::compiler::footprint
