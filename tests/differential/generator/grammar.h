// The grammar of generated kernels. Whichever rules are taken, a kernel ends, stays within its buffers, has no races,
// and does only what has one right answer. So any piece can be replaced by another that its symbol could have made.
//
// In a pattern, `$name` in lower case is a new piece each time. That is a symbol with rules of its own, or a type's
// name for a value of that type, or one of those that Expander::piece knows. $K is any number below 8. The other names
// in capitals are the same throughout a pattern:
//   $T        the type in hand, with $N components of type $S, each of $BITS bits, or twice $H
//   $U, $G    the unsigned and signed integer types of its shape
//   $O        another type of $N components; $P is its element and $Q its signed integer type
//   $V        a variable of type $T, and $TABLE a private array of $Z of them
//   $B        the number of an input whose elements are $S
//   $OUT      such an output, where the work-item owns $OWNED elements from $HOME * $OWNED on, if $GUARD
//   $J, $C    a number below 8; the counter for a new loop
//   $F, $L    numbers for names: a new one, and that of the enclosing state machine
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "tests/differential/random.h"

namespace heddle::differential {

// What must be true of a place for a rule to be used there.
using Traits = std::uint64_t;

namespace trait {

// Of the kernel; each has a few of these.
inline constexpr Traits lenient = 1ULL << 0;  // See Setup.
inline constexpr Traits groups = 1ULL << 1;   // It may look at its work-group.
inline constexpr Traits barriers = 1ULL << 2;
inline constexpr Traits atomics = 1ULL << 3;
inline constexpr Traits gotos = 1ULL << 4;
inline constexpr Traits vectors = 1ULL << 5;
inline constexpr Traits reals = 1ULL << 6;
inline constexpr Traits arrays = 1ULL << 7;
inline constexpr Traits helpers = 1ULL << 8;
inline constexpr Traits scatters = 1ULL << 9;  // Its stores need not let a launch be cut.
// Of the place.
inline constexpr Traits deep = 1ULL << 10;   // Expressions may nest further.
inline constexpr Traits nests = 1ULL << 11;  // So may statements.
inline constexpr Traits may_loop = 1ULL << 12;
inline constexpr Traits in_loop = 1ULL << 13;
inline constexpr Traits in_machine = 1ULL << 14;
inline constexpr Traits variables = 1ULL << 15;  // They have been initialised.
inline constexpr Traits effects = 1ULL << 16;    // Global memory may be written.
inline constexpr Traits may_leave = 1ULL << 17;  // The function returns nothing, and no barrier is to come.
inline constexpr Traits returns_value = 1ULL << 18;
// Of $T.
inline constexpr Traits integer = 1ULL << 20;
inline constexpr Traits real = 1ULL << 21;
inline constexpr Traits scalar = 1ULL << 22;
inline constexpr Traits vector = 1ULL << 23;
inline constexpr Traits power_of_two = 1ULL << 24;  // Of its components.
inline constexpr Traits promoted = 1ULL << 25;      // Its arithmetic is done in int.
inline constexpr Traits unpromoted = 1ULL << 26;
inline constexpr Traits wraps = 1ULL << 27;
inline constexpr Traits has_input = 1ULL << 28;
inline constexpr Traits from_tile = 1ULL << 29;  // Every value in local memory has a conversion to it.
// Of $O.
inline constexpr Traits from_integer = 1ULL << 30;
inline constexpr Traits from_real = 1ULL << 31;
inline constexpr Traits from_input = 1ULL << 32;
inline constexpr Traits converts = 1ULL << 33;  // Every value has a conversion to $T.
// Of $OUT.
inline constexpr Traits owns_one = 1ULL << 35;
inline constexpr Traits owns_several = 1ULL << 36;
inline constexpr Traits unguarded = 1ULL << 37;
inline constexpr Traits guarded = 1ULL << 38;
inline constexpr Traits has_output = 1ULL << 39;  // There is such an output, with no guard.

}  // namespace trait

struct Rules {
  std::string_view symbol;
  Traits needs;
  unsigned weight;  // Of all the patterns together.
  std::vector<std::string_view> patterns;
};

using Topics = std::vector<std::vector<Rules>>;
Topics value_rules();
Topics memory_rules();
Topics control_rules();

// All the rules, with some made far likelier than others: a kernel that does a few things often finds more than one
// that does a little of each.
class Grammar {
 public:
  explicit Grammar(Random& random);

  std::string_view choose(std::string_view symbol, Traits traits, Random& random) const;

 private:
  struct Choice {
    Traits needs;
    std::size_t weight;
    std::string_view pattern;
  };

  std::map<std::string_view, std::vector<Choice>> choices_;
};

}  // namespace heddle::differential
