// Writes whole functions: what they declare, their statements, and the hash of their variables that they end with.
#include "tests/differential/generator/generator.h"

#include <fmt/format.h>

#include "tests/differential/generator/expander.h"

namespace heddle::differential {
namespace {

Node definition(std::string name, Node node) {
  node.defines = std::move(name);
  return node;
}

Node removable(Node node) { return {.children = {std::move(node)}, .kind = "statement", .simplest = {""}}; }

class Writer {
 public:
  Writer(const Plan& plan, const Grammar& grammar, Random& random)
      : plan_(plan), random_(random), expander_(plan, grammar, random) {}

  Node program() {
    Node kernel = write_kernel();
    const auto name = [&](std::size_t input) { return plan_.setup.types[input].name(); };
    Node all;
    all.children.push_back(definition("primes", {"constant uint primes[9] = {2, 3, 5, 7, 11, 13, 17, 19, 65537}; "}));
    all.children.push_back(definition(
        "Record", {fmt::format("typedef struct {{{} field0[2]; uchar tag; {} field1[3]; {} field2[2];}} Record; ",
                               name(0), name(1), name(2))}));
    for (const Helper& helper : expander_.helpers())
      all.children.push_back(definition(helper.name, write_helper(helper)));
    all.children.push_back(std::move(kernel));
    return all;
  }

 private:
  Context context_in(Scope& scope, Traits traits) const {
    return {.scope = &scope,
            .traits = traits | trait::variables,
            .statement_depth = plan_.statement_depth,
            .expression_depth = plan_.expression_depth};
  }

  Node write_kernel() {
    Scope scope;
    Context context = context_in(scope, plan_.traits | trait::effects);
    Node body;
    unsigned statements = plan_.statements;
    if ((plan_.traits & trait::barriers) != 0) {
      body.children.push_back(expander_.expand("$together $together", context));
      statements /= 2;
    }
    context.traits |= trait::may_leave;
    if (random_.one_in(6)) body.children.push_back(removable({"if (i >= n - u) return; "}));
    if ((plan_.traits & barriers) == 0 && random_.one_in(6))
      body.children.push_back(
          removable({random_.one_in(2) ? "if (get_global_id(0) - get_global_offset(0) < 9 * u || y == 1) return; "
                                       : "if ((int)(get_global_id(0) - 3 * u) >= width / 2) return; "}));
    while (statements-- > 0) body.children.push_back(expander_.expand("$statement", context));
    body.children.push_back(
        expander_.expand(random_.one_of({"$output", "$output $output", "$output $output $output"}), context));
    Node end = finish(context, body);
    end.children.push_back({"sums[i] = hash; "});
    if (uses_name(text_of(body), "hash") || end.children.size() > 1) body.children.push_back(removable(std::move(end)));
    return function("kernel void k(PARAMETERS)", context, std::move(body));
  }

  // A procedure changes its argument and may store. A function has only a result.
  Node write_helper(const Helper& helper) {
    using namespace trait;
    Scope scope{helper.type};
    Context context = context_in(
        scope, (plan_.traits & ~(helpers | barriers)) | (helper.is_procedure ? effects | may_leave : returns_value));
    context.type = helper.type;
    context.loops = 1;
    context.statement_depth = 1 + (random_.one_in(3) ? 1 : 0);
    context.expression_depth = 1;
    Node body = expander_.expand(helper.is_procedure ? "$V = *given; $block" : "$V = given; $block", context);
    if (uses_name(text_of(body), "finish")) body.children.push_back({"finish: ; "});
    body.children.push_back(expander_.expand(
        helper.is_procedure ? "*given = $condition ? $V : $value; " : "return $condition ? $V : $value; ", context));
    return function(
        fmt::format("{}{} {}(PARAMETERS, {}{} given)", random_.one_in(4) ? "__attribute__((noinline)) " : "",
                    helper.is_procedure ? "void" : helper.type.name(), helper.name, helper.type.name(),
                    helper.is_procedure ? "*" : ""),
        context, std::move(body));
  }

  // Labels the end of the body, and gives the statements that fold all its variables into the hash.
  Node finish(const Context& context, Node& body) const {
    const std::string text = text_of(body);
    if (uses_name(text, "finish")) body.children.push_back({"finish: ; "});
    Node folds;
    const auto fold = [&](const std::string& name, Type type, const std::string& loop, std::string value) {
      if (!uses_name(text, name)) return;
      const std::string lanes = type.lanes == 1 ? "" : fmt::format("for (int c = 0; c < {}; ++c) ", type.lanes);
      if (type.lanes > 1) value += "[c]";
      folds.children.push_back(
          removable({fmt::format("{}{}FOLD({}, {}); ", loop, lanes, type.element().unsigned_integer().name(), value)}));
    };
    for (const Type type : context.scope->variables)
      for (const char* suffix : {"_a", "_b"}) fold(type.name() + suffix, type, "", type.name() + suffix);
    for (const Type type : context.scope->tables)
      fold(type.name() + "_table", type, "", fmt::format("{}_table[(i + u) % {}]", type.name(), plan_.table_size));
    for (std::size_t field = 0; field < input_count; ++field)
      fold("records", plan_.setup.types[field], "for (int j = 0; j < 6; ++j) ",
           fmt::format("records[j / 2].field{}[j & 1]", field));
    fold("records", {Scalar::u8}, "", "records[i % 3].tag");
    return folds;
  }

  Node function(const std::string& heading, Context context, Node body) {
    Node node{heading + " { "};
    define_ids(node);
    context.traits &= ~trait::variables;
    context.expression_depth = 0;
    const auto define = [&](Type type, const std::string& name, const std::string& pattern) {
      context.type = type;
      node.children.push_back(definition(name, expander_.expand(pattern, context)));
    };
    for (const Type type : context.scope->variables)
      for (const char* suffix : {"_a", "_b"})
        define(type, type.name() + suffix, fmt::format("$T {}{} = $value; ", type.name(), suffix));
    for (const Type type : context.scope->tables)
      define(type, type.name() + "_table", fmt::format("$T {}_table[$Z] = {{$value, $value}}; ", type.name()));
    define(plan_.setup.types[0], "records", "Record records[3] = {{{$value}, 1, {2, 3}}, {{4}, i, {u}, {x}}}; ");
    define({}, "total", "LOCAL uint total; ");
    define(plan_.tile_type, "tile", "LOCAL $T tile[256]; tile[lid] = $value; $sync");
    node.children.push_back(std::move(body));
    node.children.push_back({"} "});
    return node;
  }

  void define_ids(Node& node) const {
    const auto position = [&](unsigned d) {
      return fmt::format("get_global_id({})", d) +
             (plan_.setup.offset[d] == 0 ? "" : fmt::format(" - get_global_offset({})", d));
    };
    const auto define = [&](std::string_view type, const std::string& name, std::string_view value) {
      node.children.push_back(definition(name, {fmt::format("{} {} = {}; ", type, name, value)}));
    };
    define("const int", "x", plan_.x);
    define("const int", "y", position(1));
    define("const int", "z", position(2));
    define("const int", "width", "get_global_size(0)");
    define("const int", "height", "get_global_size(1)");
    define("const size_t", "id", plan_.id);
    define("const int", "i", plan_.id);
    define("const int", "lid", "get_local_linear_id()");
    define("const int", "size", "get_local_size(0) * get_local_size(1) * get_local_size(2)");
    define("const int", "group",
           "(get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0)");
    for (const char* counter : {"k0", "k1", "turn"}) define("int", counter, "0");
    node.children.push_back({"ulong hash = 0; "});
  }

  const Plan& plan_;
  Random& random_;
  Expander expander_;
};

}  // namespace

Specimen generate(std::uint32_t seed, const Mode& mode) {
  Random random(seed);
  const Grammar grammar(random);
  const Plan plan = draw_plan(seed, mode, grammar, random);
  return {plan.setup, Writer(plan, grammar, random).program()};
}

}  // namespace heddle::differential
