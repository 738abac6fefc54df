// A PTX module as it is written.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace heddle::standin::ptx {

using Dimensions = std::array<std::uint32_t, 3>;

enum class Space : std::uint8_t { generic, reg, param, local, shared, global, constant };

struct Type {
  enum Kind { bits, unsigned_integer, signed_integer, floating, half_pair, predicate };
  bool is_integer() const { return kind <= signed_integer; }

  Kind kind = bits;
  unsigned bytes = 0;
};

// Both take a name without its dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);

struct Operand {
  // A value or an address is `name + number`, where either may be absent. A list is in braces or brackets, or is `p|q`.
  enum Kind { value, address, list };

  Kind kind = value;
  std::string_view name;
  std::uint64_t number = 0;  // A floating-point literal's bits.
  bool negated = false;
  std::vector<Operand> items;
};

// An element of an initialiser: `symbol + number`, or one byte of that.
struct Initial {
  std::string_view symbol;
  std::uint64_t number = 0;
  unsigned shift = 0;
};

struct Variable {
  std::uint64_t bytes() const { return type.bytes * count; }

  std::string_view name;
  Space space = Space::reg;
  Type type;
  std::uint64_t alignment = 1;
  std::uint64_t count = 1;  // 0 for an array of unknown size.
  bool numbered = false;    // %r<count>
  std::vector<Initial> initialiser;
};

struct Operation {
  std::string_view opcode;  // With its modifiers.
  std::optional<Operand> guard;
  std::vector<Operand> operands;
};

struct Label {
  std::string_view name;
  std::vector<Operand> branch_targets;  // If it names such a list, and not a place.
};

enum class Brace { open, close };

struct Statement {
  unsigned line = 0;
  std::variant<Operation, Label, Variable, Brace> what;
};

struct Function {
  std::string_view name;
  bool is_entry = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<Dimensions> required_block;
  std::optional<Dimensions> largest_block;
  std::vector<Statement> body;
};

struct Syntax {
  unsigned version = 0;  // 63 for 6.3.
  unsigned target = 0;   // 75 for sm_75.
  std::vector<Variable> variables;
  std::vector<Function> functions;  // Those with a body.
};

// The result points into `text`. Throws Failure.
Syntax parse(std::string_view text);

}  // namespace heddle::standin::ptx
