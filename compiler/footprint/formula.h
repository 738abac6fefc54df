// A kernel's accesses as expressions of the ids, the sizes and the scalar arguments. Plain data, with no LLVM in it.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace heddle::compiler::footprint {

// An index into Formula::nodes. A term is an integer of the node's width, as one work-item has it when it makes an
// access; or else a condition. Conditions are necessary ones: what cannot be expressed is `always`.
enum class Term : std::uint16_t { unknown, always, never };

enum class Op : std::uint8_t {
  // These three stand for the terms of their names.
  unknown,
  always,
  never,

  constant,  // `value`
  field,     // The integer at offset `value` of the launch block.
  // In dimension `value`.
  global_id,
  local_id,
  group_id,
  local_size,

  // A loop's iteration, from 0. `a` is the counter of the loop around it, and `b` holds in every iteration but the
  // last.
  counter,
  // For these two, `value` is the counter of the loop that they are in. Neither is ever equal to another node.
  opaque,  // Any value.
  either,  // One of two `given` nodes.
  given,   // `b`, which is chosen only if `a` holds.

  add,
  subtract,
  multiply,
  divide,
  remainder,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  minimum,
  maximum,
  resize,  // `a`, truncated or extended.

  less,
  less_or_equal,
  equal,
  unequal,
  both,
  one_of,
};

struct Node {
  Op op = Op::unknown;
  std::uint8_t bits = 64;  // Of the result, or of what is compared.
  std::uint16_t is_signed = 0;
  Term a = Term::unknown;
  Term b = Term::unknown;
  std::int64_t value = 0;

  auto operator<=>(const Node&) const = default;
};

// Some loads or stores through one argument. The offset is from the pointer, and unknown if that escapes.
struct SymbolicAccess {
  std::uint16_t argument = 0;
  std::uint16_t writes = 0;
  Term guard = Term::always;
  Term offset = Term::unknown;
  Term bytes = Term::unknown;

  auto operator<=>(const SymbolicAccess&) const = default;
};

// Stores that all have one address, of which a work-item is certain to make one unless `escape` holds. In loops,
// `escape` also holds in an iteration that leaves its loop.
struct SureStore {
  SymbolicAccess symbolic;  // Its guard is only a first guess at where `escape` is false.
  Term escape = Term::always;
  Term counter = Term::unknown;  // Of the innermost loop around the stores.
};

struct Formula {
  std::vector<Node> nodes{{Op::unknown}, {Op::always}, {Op::never}};
  std::vector<SymbolicAccess> accesses;  // Those with one guard are neighbours.
  std::vector<SureStore> sure_stores;
  std::vector<Term> loop_fields;
  bool is_divisible = false;

  const Node& operator[](Term term) const { return nodes[static_cast<std::size_t>(term)]; }
};

}  // namespace heddle::compiler::footprint
