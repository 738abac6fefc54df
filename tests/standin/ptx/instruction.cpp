#include "tests/standin/ptx/instruction.h"

#include <algorithm>

#include "tests/standin/failure.h"

namespace heddle::standin::ptx {
namespace {

// Removes the first modifier that has a meaning, and gives that.
template <class Meaning>
auto take_first(std::vector<std::string_view>& modifiers, Meaning meaning) {
  const auto found = std::ranges::find_if(modifiers, [&](std::string_view name) { return meaning(name).has_value(); });
  if (found == modifiers.end()) return decltype(meaning(""))();
  const auto result = meaning(*found);
  modifiers.erase(found);
  return result;
}

}  // namespace

Instruction::Instruction(Builder& builder, const Operation& operation, unsigned line)
    : builder_(builder), operation_(operation), line_(line) {
  std::string_view rest = operation.opcode;
  for (std::size_t dot = rest.rfind('.'); dot != std::string_view::npos; dot = rest.rfind('.')) {
    modifiers_.insert(modifiers_.begin(), rest.substr(dot + 1));
    rest = rest.substr(0, dot);
  }
  name_ = rest;
}

bool Instruction::has_float_type() const {
  const std::optional<Type> type = modifiers_.empty() ? std::nullopt : type_named(modifiers_.back());
  return type && (type->kind == Type::floating || type->kind == Type::half_pair);
}

bool Instruction::has(std::string_view modifier) const { return std::ranges::count(modifiers_, modifier) > 0; }

bool Instruction::take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

std::string_view Instruction::take_any(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers)
    if (take(modifier)) return modifier;
  return {};
}

Type Instruction::take_type() {
  const std::optional<Type> type = take_first(modifiers_, type_named);
  if (!type) reject("it lacks a known type");
  return *type;
}

Space Instruction::take_space() { return take_first(modifiers_, space_named).value_or(Space::generic); }

const Operand& Instruction::peek_operand() const {
  if (!has_operand()) reject("it has too few operands");
  return operation_.operands[next_operand_];
}

const Operand& Instruction::take_operand() {
  const Operand& operand = peek_operand();
  ++next_operand_;
  return operand;
}

Row Instruction::source(const Operand& operand) {
  if (operand.kind != Operand::value) reject("a value is needed");
  if (operand.name.empty()) return builder_.literal(operand.number);
  const Symbol symbol = builder_.find(operand.name);
  if (symbol.space != Space::reg) return builder_.literal(symbol.address + operand.number);
  if (operand.number != 0) reject("a register cannot have an offset here");
  return operand.negated ? temporary([](bool value) { return !value; }, symbol.row) : symbol.row;
}

Row Instruction::destination(const Operand& operand) {
  const bool plain = operand.kind == Operand::value && !operand.name.empty() && operand.number == 0 && !operand.negated;
  const Row row = plain ? builder_.find(operand.name).row : Row::none;
  if (row < Row::first_free) reject("a register to write is needed");
  return row;
}

Step& Instruction::emit(Step::Handler handler, std::initializer_list<Row> rows) {
  Step step{.run = handler, .line = line_};
  std::ranges::copy(rows, step.rows.begin());
  if (operation_.guard) {
    step.guard = builder_.find(operation_.guard->name).row;
    step.guard_negated = operation_.guard->negated;
    if (step.guard == Row::none) reject("its guard is not a register");
  }
  return builder_.program.code.emplace_back(step);
}

void Instruction::emit_on_operands(Step::Handler handler, std::size_t source_count) {
  decltype(Step::rows) rows{take_destination()};
  for (std::size_t index = 1; index <= source_count; ++index) rows[index] = take_source();
  emit(handler).rows = rows;
}

void Instruction::copy(Row to, Row from) {
  emit_lanewise([](std::uint64_t value) { return value; }, {to, from});
}

void Instruction::finish() const {
  if (!modifiers_.empty()) reject(fmt::format("'.{}' is not known here", modifiers_.front()));
  if (has_operand()) reject("it has too many operands");
}

void Instruction::reject(std::string_view reason) const {
  fail(CUDA_ERROR_INVALID_PTX, "'{}': {}", operation_.opcode, reason);
}

}  // namespace heddle::standin::ptx
