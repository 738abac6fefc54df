#include "tests/differential/generator/expander.h"

#include <fmt/format.h>

#include <cctype>

namespace heddle::differential {
namespace {

constexpr unsigned most_nested_loops = 2;
constexpr std::size_t most_helpers = 2;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

// Tells the shrinker what can take the place of a symbol's node.
Node classified(Node node, std::string_view symbol, Type type) {
  const auto as = [&](std::string kind, std::vector<std::string> simplest) {
    return Node{.children = {std::move(node)}, .kind = std::move(kind), .simplest = std::move(simplest)};
  };
  if (is_among(symbol, {"statement", "together", "atomic", "store", "share", "entry", "transition"}))
    return as("statement", {""});
  if (is_among(symbol, {"condition", "agreed"})) return as(std::string(symbol), {"1", "0"});
  if (is_among(symbol, {"near", "index"})) return as(std::string(symbol), {"0", "i"});
  if (is_among(symbol, {"count", "uniform", "slot"})) return as(std::string(symbol), {"0", "1"});
  if (symbol != "value") return node;
  const auto splat = [&](std::string_view number) {
    const std::string element = fmt::format("({}){}", type.element().name(), number);
    return type.lanes == 1 ? element : fmt::format("SPLAT({}, {})", type.name(), element);
  };
  return as(type.name(), {splat("1"), splat("i")});
}

Traits traits_of(Type type, Type other, bool is_lenient) {
  using namespace trait;
  const bool is_promoted = type.lanes == 1 && type.scalar_bytes() < 4;
  return (type.is_real() ? real : integer) | (type.lanes == 1 ? scalar : vector) |
         (type.lanes != 3 ? power_of_two : 0) | (is_promoted ? promoted : unpromoted) |
         (!is_promoted && (is_lenient || type.is_unsigned()) ? wraps : 0) |
         (other.is_real() ? from_real : from_integer) | (type.is_real() || !other.is_real() ? converts : 0);
}

}  // namespace

Node Expander::expand(std::string_view pattern, const Context& context) {
  Node node;
  for (std::size_t dollar = pattern.find('$'); dollar != std::string_view::npos; dollar = pattern.find('$')) {
    node.children.push_back({std::string(pattern.substr(0, dollar))});
    pattern.remove_prefix(dollar + 1);
    const std::string_view name(pattern.begin(), std::ranges::find_if_not(pattern, isalnum));
    pattern.remove_prefix(name.size());
    if (name == "K")
      node.children.push_back({std::to_string(random_.below(8))});
    else
      node.children.push_back(std::isupper(name.front()) ? Node{meaning(name, context)} : piece(name, context));
  }
  node.children.push_back({std::string(pattern)});
  return node;
}

Node Expander::piece(std::string_view name, Context context) {
  if (std::optional<Node> node = typed_piece(name, context)) return std::move(*node);
  if (std::optional<Node> node = control_piece(name, context)) return std::move(*node);
  if (name == "counter") return {fmt::format("k{}", random_.below(std::max(context.loops, 1U)))};
  if (name == "function" || name == "procedure") return {call_helper(context.type, name == "procedure")};
  if (name == "digits") {
    Node digits;
    while (digits.text.size() < context.type.lanes)
      digits.text += fmt::format("{:x}", random_.below(context.source_width));
    return digits;
  }
  if (name == "elements") {
    context.expression_depth = std::min(context.expression_depth, 0);
    Node elements = expand("$element", context);
    for (unsigned lane = 1; lane < context.type.lanes; ++lane)
      elements.children.push_back(expand(", $element", context));
    return elements;
  }
  if (name == "statement" || name == "condition") context.type = draw_type();
  return apply_rule(name, context);
}

// The pieces that are a symbol's, with another type in hand.
std::optional<Node> Expander::typed_piece(std::string_view name, Context context) {
  const Type type = context.type;
  const auto with = [&](Type in_hand, std::string_view symbol = "value") {
    context.type = in_hand;
    return apply_rule(symbol, context);
  };
  if (const std::optional<Type> named = Type::named(name)) return with(*named);
  if (name == "other") return with(context.other);
  if (name == "otherload") return with(context.other, "load");
  if (name == "element") return with(type.element());
  if (name == "pair") return with({type.scalar, 2});
  if (name == "source") return with({type.scalar, context.source_width});
  if (name == "mask") return with(type.signed_integer());
  if (name == "result") return with(context.scope->result);
  if (name == "exchange") return with(plan_.tile_type, "share");
  if (name == "tile") return with(plan_.tile_type, "neighbour");
  if (name == "wholewrite") return with({type.scalar, plan_.layouts[context.output].owned}, "whole");
  if (name != "output") return std::nullopt;
  context.output = random_.below(input_count);
  return with(plan_.setup.types[context.output], "store");
}

// The pieces that are statements, nested one deeper.
std::optional<Node> Expander::control_piece(std::string_view name, Context context) {
  if (!is_among(name, {"block", "body", "machine", "phases"})) return std::nullopt;
  if (name == "body" || name == "machine") ++context.loops;
  if (name == "machine") {
    context.traits |= trait::in_machine;
    context.machine = ++serials_;
    return apply_rule("states", context);
  }
  --context.statement_depth;
  if (name == "body") context.traits |= trait::in_loop;
  return repeat(name == "phases" ? "together" : "statement", random_.one_of({1U, 1U, 2U}), context);
}

Node Expander::repeat(std::string_view symbol, unsigned times, const Context& context) {
  Node all;
  while (all.children.size() < times) all.children.push_back(piece(symbol, context));
  return all;
}

// Gives the capitals new meanings, and expands one of the symbol's patterns.
Node Expander::apply_rule(std::string_view symbol, Context context) {
  context.other = {random_.one_of(plan_.scalars), context.type.lanes};
  context.source_width = random_.one_of(plan_.widths);
  context.small = random_.below(8);
  context.serial = ++serials_;
  context.is_second_variable = random_.one_in(3);
  const unsigned first = random_.below(input_count);
  for (unsigned turn = 0; turn < input_count; ++turn)
    if (plan_.setup.types[(first + turn) % input_count] == context.type.element())
      context.input = (first + turn) % input_count;
  if (symbol == "value") context.output = context.input;

  const std::string_view pattern = grammar_.choose(symbol, traits_at(context), random_);
  if (is_among(symbol, {"value", "condition", "count", "near", "slot", "neighbour"})) --context.expression_depth;
  return classified(expand(pattern, context), symbol, context.type);
}

Traits Expander::traits_at(const Context& context) const {
  using namespace trait;
  const auto is_input = [&](Type type) { return std::ranges::count(plan_.setup.types, type.element()) != 0; };
  const Layout& layout = plan_.layouts[context.output];
  return context.traits | traits_of(context.type, context.other, plan_.setup.is_lenient) |
         (context.expression_depth > 0 ? deep : 0) | (context.statement_depth > 0 ? nests : 0) |
         (context.loops < most_nested_loops ? may_loop : 0) | (is_input(context.type) ? has_input : 0) |
         (is_input(context.other) ? from_input : 0) | (layout.owned == 1 ? owns_one : owns_several) |
         (layout.guard.empty() ? unguarded : guarded) |
         (is_input(context.type) && layout.guard.empty() ? has_output : 0) |
         (context.type.is_real() || !plan_.tile_type.is_real() ? from_tile : 0);
}

std::string Expander::meaning(std::string_view name, const Context& context) const {
  const Type type = context.type;
  if (name == "V") {
    context.scope->variables.insert(type);
    return type.name() + (context.is_second_variable ? "_b" : "_a");
  }
  if (name == "TABLE") {
    context.scope->tables.insert(type);
    return type.name() + "_table";
  }
  const Layout& layout = plan_.layouts[context.output];
  const std::map<std::string_view, unsigned> numbers{{"N", type.lanes},
                                                     {"BITS", 8 * type.scalar_bytes()},
                                                     {"H", 4 * type.scalar_bytes()},
                                                     {"B", context.input},
                                                     {"Z", plan_.table_size},
                                                     {"J", context.small},
                                                     {"F", context.serial},
                                                     {"L", context.machine},
                                                     {"OWNED", layout.owned}};
  if (numbers.contains(name)) return std::to_string(numbers.at(name));
  return std::map<std::string_view, std::string>{{"T", type.name()},
                                                 {"S", type.element().name()},
                                                 {"U", type.unsigned_integer().name()},
                                                 {"G", type.signed_integer().name()},
                                                 {"O", context.other.name()},
                                                 {"P", context.other.element().name()},
                                                 {"Q", context.other.signed_integer().name()},
                                                 {"C", fmt::format("k{}", context.loops)},
                                                 {"OUT", fmt::format("out{}", context.output)},
                                                 {"HOME", layout.home},
                                                 {"GUARD", layout.guard}}
      .at(name);
}

Type Expander::draw_type() {
  const bool is_vector = (plan_.traits & trait::vectors) != 0 && random_.one_in(3);
  return {random_.one_of(plan_.scalars), is_vector ? random_.one_of(plan_.widths) : 1};
}

std::string Expander::call_helper(Type type, bool is_procedure) {
  const auto suits = [&](const Helper& helper) { return helper.type == type && helper.is_procedure == is_procedure; };
  const auto found = std::ranges::find_if(helpers_, suits);
  if (found != helpers_.end() && (helpers_.size() >= most_helpers || random_.one_in(2))) return found->name;
  helpers_.push_back({fmt::format("helper{}", helpers_.size()), type, is_procedure});
  return helpers_.back().name;
}

}  // namespace heddle::differential
