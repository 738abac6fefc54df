// Reads the part of PTX's grammar that compilers write.
#include <bit>
#include <map>

#include "tests/standin/ptx/lexer.h"
#include "tests/standin/ptx/syntax.h"

namespace heddle::standin::ptx {
namespace {

template <class Value>
std::optional<Value> look_up(const std::map<std::string_view, Value>& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  Syntax module() {
    Syntax syntax = header();
    while (!in_.peek().empty()) {
      for (const std::string_view linkage : {".visible", ".extern", ".weak"}) in_.accept(linkage);
      if (in_.peek() == ".entry" || in_.peek() == ".func") {
        Function read = function();
        if (!read.body.empty()) syntax.functions.push_back(std::move(read));
      } else {
        syntax.variables.push_back(variable(variable_kind()));
        in_.expect(";");
      }
    }
    return syntax;
  }

 private:
  Syntax header() {
    Syntax syntax;
    const auto digit = [&](std::size_t index) { return static_cast<unsigned>(in_.peek()[index] - '0'); };
    in_.expect(".version");
    if (in_.peek().size() != 3 || !in_.at_number() || in_.peek()[1] != '.') in_.unexpected("a version");
    syntax.version = digit(0) * 10 + digit(2);
    in_.next();
    in_.expect(".target");
    if (!in_.peek().starts_with("sm_")) in_.unexpected("an architecture");
    syntax.target = static_cast<unsigned>(Lexer(in_.next().substr(3)).number());
    in_.expect(".address_size");
    in_.expect("64");
    return syntax;
  }

  // Items between commas, up to `close`.
  template <class Read>
  auto sequence(std::string_view close, Read read) {
    std::vector<decltype(read())> items;
    if (in_.accept(close)) return items;
    do items.push_back(read());
    while (in_.accept(","));
    in_.expect(close);
    return items;
  }

  std::string_view directive() const { return in_.peek().starts_with('.') ? in_.peek().substr(1) : ""; }
  std::uint64_t offset() { return in_.accept("+") || in_.peek() == "-" ? in_.number() : 0; }

  // What comes before a variable's name.
  Variable variable_kind() {
    const std::optional<Space> space = space_named(directive());
    if (!space) in_.unexpected("a declaration");
    in_.next();
    const std::uint64_t alignment = in_.accept(".align") ? in_.number() : 1;
    const std::optional<Type> type = type_named(directive());
    if (!type || !std::has_single_bit(alignment)) in_.unexpected("a type, aligned to a power of two");
    in_.next();
    return {.space = *space, .type = *type, .alignment = std::max<std::uint64_t>(alignment, type->bytes)};
  }

  Variable variable(Variable declared) {
    declared.name = in_.name();
    if (in_.accept("<")) {
      declared.numbered = true;
      declared.count = in_.number();
      in_.expect(">");
    } else if (in_.accept("[")) {
      declared.count = in_.peek() == "]" ? 0 : in_.number();
      in_.expect("]");
    }
    if (in_.accept("="))
      declared.initialiser = in_.accept("{") ? sequence("}", [&] { return initial(); }) : std::vector{initial()};
    return declared;
  }

  Initial initial() {
    Initial element;
    if (in_.at_number()) {
      element.number = in_.number();
      if (!in_.accept("(")) return element;
      const auto shift = static_cast<unsigned>(std::countr_zero(element.number));
      element = initial();
      element.shift = shift % 64;
      in_.expect(")");
      return element;
    }
    // Only global and constant variables can be named here, and their generic addresses are their own.
    const bool generic = in_.accept("generic");
    if (generic) in_.expect("(");
    element.symbol = in_.name();
    if (generic) in_.expect(")");
    element.number = offset();
    return element;
  }

  std::vector<Variable> parameters() {
    if (!in_.accept("(")) return {};
    return sequence(")", [&] { return variable(variable_kind()); });
  }

  Dimensions dimensions() {
    Dimensions sizes{1, 1, 1};
    for (std::uint32_t& size : sizes) {
      size = static_cast<std::uint32_t>(in_.number());
      if (!in_.accept(",")) break;
    }
    return sizes;
  }

  Function function() {
    Function read;
    read.is_entry = in_.next() == ".entry";
    read.results = parameters();
    read.name = in_.name();
    read.parameters = parameters();
    if (in_.accept(".maxntid"))
      read.largest_block = dimensions();
    else if (in_.accept(".reqntid"))
      read.required_block = dimensions();
    if (in_.accept(".maxnreg")) in_.number();
    in_.accept(".noreturn");
    if (in_.accept(";")) return read;
    in_.expect("{");
    block(read.body);
    return read;
  }

  void block(std::vector<Statement>& body) {
    body.push_back({in_.line(), Brace::open});
    while (!in_.accept("}")) statement(body);
    body.push_back({in_.line(), Brace::close});
  }

  void statement(std::vector<Statement>& body) {
    const unsigned line = in_.line();
    if (in_.accept("{")) {
      block(body);
    } else if (in_.accept(".pragma")) {
      sequence(";", [&] { return in_.next(); });
    } else if (!directive().empty()) {
      const Variable kind = variable_kind();
      for (Variable& declared : sequence(";", [&] { return variable(kind); }))
        body.push_back({line, std::move(declared)});
    } else {
      std::optional<Operand> guard;
      if (in_.accept("@")) guard = value();
      const std::string_view word = in_.name();
      if (guard || !in_.accept(":"))
        body.push_back({line, Operation{word, guard, operands(";")}});
      else
        body.push_back({line, Label{word, in_.accept(".branchtargets") ? operands(";") : std::vector<Operand>()}});
    }
  }

  std::vector<Operand> operands(std::string_view close) {
    return sequence(close, [&] { return operand(); });
  }

  Operand value() {
    if (in_.at_number()) return {.number = in_.number()};
    const bool negated = in_.accept("!");
    return {.name = in_.name(), .number = offset(), .negated = negated};
  }

  Operand operand() {
    if (in_.accept("{")) return {.kind = Operand::list, .items = operands("}")};
    if (in_.accept("(")) return {.kind = Operand::list, .items = operands(")")};
    const bool is_address = in_.accept("[");
    Operand first = value();
    if (is_address) {
      first.kind = Operand::address;
      in_.expect("]");
    }
    if (in_.accept("|")) return {.kind = Operand::list, .items = {first, value()}};
    return first;
  }

  Lexer in_;
};

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  using enum Type::Kind;
  static const auto* const types = new std::map<std::string_view, Type>{{"b8", {bits, 1}},
                                                                        {"b16", {bits, 2}},
                                                                        {"b32", {bits, 4}},
                                                                        {"b64", {bits, 8}},
                                                                        {"u8", {unsigned_integer, 1}},
                                                                        {"u16", {unsigned_integer, 2}},
                                                                        {"u32", {unsigned_integer, 4}},
                                                                        {"u64", {unsigned_integer, 8}},
                                                                        {"s8", {signed_integer, 1}},
                                                                        {"s16", {signed_integer, 2}},
                                                                        {"s32", {signed_integer, 4}},
                                                                        {"s64", {signed_integer, 8}},
                                                                        {"f16", {floating, 2}},
                                                                        {"f32", {floating, 4}},
                                                                        {"f64", {floating, 8}},
                                                                        {"f16x2", {half_pair, 4}},
                                                                        {"pred", {predicate, 1}}};
  return look_up(*types, name);
}

std::optional<Space> space_named(std::string_view name) {
  static const auto* const spaces = new std::map<std::string_view, Space>{
      {"reg", Space::reg},       {"param", Space::param},   {"local", Space::local},
      {"shared", Space::shared}, {"global", Space::global}, {"const", Space::constant}};
  return look_up(*spaces, name);
}

Syntax parse(std::string_view text) { return Parser(text).module(); }

}  // namespace heddle::standin::ptx
