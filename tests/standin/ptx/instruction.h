// One instruction being decoded. Its opcode's decoder takes the modifiers and operands that it understands and emits
// steps; anything left over is an error.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/standin/ptx/builder.h"
#include "tests/standin/ptx/lanewise.h"

namespace heddle::standin::ptx {

class Instruction {
 public:
  Instruction(Builder& builder, const Operation& operation, unsigned line);

  Builder& builder() { return builder_; }
  std::string_view name() const { return name_; }
  bool has_float_type() const;

  bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);
  // Empty if there is none of them.
  std::string_view take_any(std::initializer_list<std::string_view> modifiers);
  Type take_type();
  Space take_space();

  // Operands are taken from left to right.
  bool has_operand() const { return next_operand_ < operation_.operands.size(); }
  const Operand& peek_operand() const;
  const Operand& take_operand();
  Row take_source() { return source(take_operand()); }
  Row take_destination() { return destination(take_operand()); }
  Row source(const Operand& operand);
  Row destination(const Operand& operand);

  // The reference lasts until the next step is emitted.
  Step& emit(Step::Handler handler, std::initializer_list<Row> rows = {});

  // Emits `rows[0] = function(rows[1], ...)` for each lane.
  template <class Function>
  void emit_lanewise(Function, std::initializer_list<Row> rows) {
    emit(&Lanewise<Function>::run, rows);
  }
  // The same into a new row.
  template <class Function, class... Rows>
  Row temporary(Function function, Rows... sources) {
    const Row result = builder_.new_rows(1);
    emit_lanewise(function, {result, sources...});
    return result;
  }
  // The same on the instruction's own operands.
  template <class Function>
  void compute(Function) {
    emit_on_operands(&Lanewise<Function>::run, Lanewise<Function>::arity);
  }
  void copy(Row to, Row from);

  // Calls `visit(T())`, where T is the C++ type for a PTX integer type of at least `min_bytes`.
  template <unsigned min_bytes = 2, class Visit>
  void with_integer(Type type, Visit visit) {
    if (!type.is_integer() || type.bytes < min_bytes) reject("the type does not suit it");
    const bool is_signed = type.kind == Type::signed_integer;
    if constexpr (min_bytes <= 1)
      if (type.bytes == 1) is_signed ? visit(std::int8_t{0}) : visit(std::uint8_t{0});
    if constexpr (min_bytes <= 2)
      if (type.bytes == 2) is_signed ? visit(std::int16_t{0}) : visit(std::uint16_t{0});
    if (type.bytes == 4) is_signed ? visit(std::int32_t{0}) : visit(std::uint32_t{0});
    if (type.bytes == 8) is_signed ? visit(std::int64_t{0}) : visit(std::uint64_t{0});
  }

  void finish() const;
  [[noreturn]] void reject(std::string_view reason) const;

 private:
  void emit_on_operands(Step::Handler handler, std::size_t source_count);

  Builder& builder_;
  const Operation& operation_;
  unsigned line_;
  std::string_view name_;
  std::vector<std::string_view> modifiers_;
  std::size_t next_operand_ = 0;
};

struct Opcodes {
  using Table = std::map<std::string_view, void (*)(Instruction&)>;
  Table floating;  // Looked at first for an instruction with a floating-point type.
  Table general;
};

void add_integer_opcodes(Opcodes& opcodes);
void add_bit_opcodes(Opcodes& opcodes);
void add_float_opcodes(Opcodes& opcodes);
void add_conversion_opcodes(Opcodes& opcodes);
void add_comparison_opcodes(Opcodes& opcodes);
void add_memory_opcodes(Opcodes& opcodes);
void add_control_opcodes(Opcodes& opcodes);
void add_warp_opcodes(Opcodes& opcodes);

}  // namespace heddle::standin::ptx
