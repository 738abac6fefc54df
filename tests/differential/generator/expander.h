// Turns the grammar's patterns into trees.
#pragma once

#include <set>

#include "tests/differential/generator/plan.h"
#include "tests/differential/tree.h"

namespace heddle::differential {

// What a function's statements have asked it to declare.
struct Scope {
  Type result;
  std::set<Type> variables;
  std::set<Type> tables;
};

// A place in a kernel, with the meanings that the grammar's capitals have there.
struct Context {
  Scope* scope = nullptr;
  Traits traits = 0;  // Those of the kernel and the place that do not follow from the rest.
  int statement_depth = 0;
  int expression_depth = 0;
  unsigned loops = 0;  // Around it.
  unsigned machine = 0;
  Type type;
  Type other;
  unsigned source_width = 2;
  unsigned output = 0;
  unsigned input = 0;
  unsigned small = 0;
  unsigned serial = 0;
  bool is_second_variable = false;
};

// A function that has been called, and is still to be written.
struct Helper {
  std::string name;
  Type type;
  bool is_procedure;
};

class Expander {
 public:
  Expander(const Plan& plan, const Grammar& grammar, Random& random)
      : plan_(plan), grammar_(grammar), random_(random) {}

  Node expand(std::string_view pattern, const Context& context);
  const std::vector<Helper>& helpers() const { return helpers_; }

 private:
  Node piece(std::string_view name, Context context);
  std::optional<Node> typed_piece(std::string_view name, Context context);
  std::optional<Node> control_piece(std::string_view name, Context context);
  Node apply_rule(std::string_view symbol, Context context);
  Node repeat(std::string_view symbol, unsigned times, const Context& context);
  std::string meaning(std::string_view name, const Context& context) const;
  Traits traits_at(const Context& context) const;
  Type draw_type();
  std::string call_helper(Type type, bool is_procedure);

  const Plan& plan_;
  const Grammar& grammar_;
  Random& random_;
  unsigned serials_ = 0;
  std::vector<Helper> helpers_;
};

}  // namespace heddle::differential
