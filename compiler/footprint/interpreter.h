// Evaluates a formula's terms for all the work-items of some groups at once.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "compiler/footprint.h"
#include "compiler/footprint/arithmetic.h"
#include "compiler/footprint/formula.h"

namespace heddle::compiler::footprint {

std::uint64_t read_field(const Node& field, std::span<const std::byte> block);

// The ids and the loops' counters are variables of a region, which shrinks as conditions are assumed. The work is
// bounded: once it has done too much, values are unknown and conditions possible.
class Interpreter {
 public:
  // What is evaluated or assumed while one lives is forgotten when it goes.
  class Scope {
   public:
    explicit Scope(Interpreter& interpreter);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Interpreter& interpreter_;
    Arithmetic::Mark mark_;
    std::size_t known_;
  };

  Interpreter(const Formula& formula, std::span<const std::byte> block, const Groups& groups);

  // Whether the region starts as just the work-items, with a point for each. That fails only for vast ranges.
  bool is_exact() const { return is_exact_; }
  Region& region() { return arithmetic_.region; }

  Value value(Term term);
  Value exact(Term term, bool is_signed) { return arithmetic_.exact(value(term), formula_[term].bits, is_signed); }
  // These two return false if the condition is certain to be false.
  bool assume(Term condition);
  bool is_possible(Term condition);

 private:
  struct Ids {
    Value global, local, group, local_size;
  };
  class Step;

  Ids make_ids(const LaunchHeader& header, const Groups& groups, std::size_t dimension);
  Value compute(Term term);
  void remember(Term term, const Value& value);
  Value choose(const Node& either);
  Value lead(const Node& comparison);
  bool assume_comparison(const Node& comparison);
  std::optional<Wide> last_iteration(Term counter, Term goes_on);

  const Formula& formula_;
  const std::span<const std::byte> block_;
  Arithmetic arithmetic_;
  std::array<Ids, 3> ids_;
  bool is_exact_ = true;
  std::vector<std::pair<Term, Value>> known_;
  std::vector<std::uint16_t> places_;  // For each term, 0 or one more than its place in known_.
  std::size_t steps_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace heddle::compiler::footprint
