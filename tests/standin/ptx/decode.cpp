// Lays out a module's variables and functions, and hands each instruction to the decoder of its opcode.
#include <algorithm>
#include <cstring>
#include <set>

#include "support/arithmetic.h"
#include "tests/standin/failure.h"
#include "tests/standin/ptx/instruction.h"

namespace heddle::standin::ptx {
namespace {

const Opcodes& opcodes() {
  static const Opcodes* const all = [] {
    auto* table = new Opcodes;
    for (const auto add : {add_integer_opcodes, add_bit_opcodes, add_float_opcodes, add_conversion_opcodes,
                           add_comparison_opcodes, add_memory_opcodes, add_control_opcodes, add_warp_opcodes})
      add(*table);
    return table;
  }();
  return *all;
}

bool is_dynamic_shared(const Variable& variable) { return variable.space == Space::shared && variable.count == 0; }

class ModuleDecoder {
 public:
  Program decode(const Syntax& syntax, const Allocate& allocate) {
    for (const Variable& variable : syntax.variables) {
      if (variable.space == Space::global || variable.space == Space::constant)
        place(variable, allocate);
      else if (!is_dynamic_shared(variable))
        builder_.declare(variable);
    }
    for (const Function& function : syntax.functions) place_shared_variables(function);
    for (const Variable& variable : syntax.variables)
      if (is_dynamic_shared(variable)) builder_.declare(variable);
    for (const Function& function : syntax.functions)
      require(functions_.emplace(function.name, &function).second, CUDA_ERROR_INVALID_PTX, "'{}' is defined twice",
              function.name);
    for (const Function& function : syntax.functions) decode_callees_first(function);
    return std::move(builder_.program);
  }

 private:
  void place(const Variable& variable, const Allocate& allocate) {
    require(variable.count > 0 && variable.initialiser.size() <= variable.count, CUDA_ERROR_INVALID_PTX,
            "'{}' has no size, or too many initial values", variable.name);
    const auto region =
        allocate(variable.space == Space::global ? Region::Kind::module_variable : Region::Kind::module_constant,
                 variable.bytes());
    builder_.define(variable.name, {variable.space, Row::none, region->address, region->size});
    std::memset(region->bytes, 0, region->size);
    std::byte* element = region->bytes;
    for (const Initial& initial : variable.initialiser) {
      const std::uint64_t base = initial.symbol.empty() ? 0 : builder_.find(initial.symbol).address;
      const std::uint64_t value = (base + initial.number) >> initial.shift;
      std::memcpy(element, &value, variable.type.bytes);
      element += variable.type.bytes;
    }
  }

  // They come before the dynamic shared memory.
  void place_shared_variables(const Function& function) {
    for (const Statement& statement : function.body) {
      const auto* variable = std::get_if<Variable>(&statement.what);
      if (!variable || variable->space != Space::shared) continue;
      builder_.open_scope();
      shared_[variable] = builder_.declare(*variable);
      builder_.close_scope();
    }
  }

  void decode_callees_first(const Function& function) {
    if (builder_.callees.contains(function.name)) return;
    require(started_.insert(function.name).second, CUDA_ERROR_INVALID_PTX, "'{}' is recursive", function.name);
    for (const Statement& statement : function.body) {
      const auto* operation = std::get_if<Operation>(&statement.what);
      if (!operation || !operation->opcode.starts_with("call")) continue;
      for (const Operand& operand : operation->operands)
        if (const auto callee = functions_.find(operand.name); callee != functions_.end())
          decode_callees_first(*callee->second);
    }
    builder_.open_scope();
    builder_.current = {.start = here()};
    if (function.is_entry)
      declare_kernel(function);
    else
      declare_callee(function);
    decode_body(function);
    builder_.close_scope();
    builder_.callees[function.name] = builder_.current;
  }

  void declare_kernel(const Function& function) {
    Entry entry{std::string(function.name), here(), {}, function.required_block, function.largest_block};
    for (const Variable& parameter : function.parameters) {
      const std::uint64_t offset = round_up(entry.parameter_bytes(), parameter.alignment);
      entry.parameters.push_back({offset, parameter.bytes()});
      builder_.define(parameter.name, {Space::param, Row::none, offset, parameter.bytes()});
    }
    builder_.program.entries.push_back(std::move(entry));
  }

  void declare_callee(const Function& function) {
    Callee& callee = builder_.current;
    callee.return_address = builder_.new_rows(1);
    for (const Variable& result : function.results) callee.results.push_back(builder_.declare(result));
    for (const Variable& parameter : function.parameters) callee.parameters.push_back(builder_.declare(parameter));
  }

  void decode_body(const Function& function) {
    labels_.clear();
    builder_.jumps.clear();
    builder_.branch_targets.clear();
    for (const Statement& statement : function.body) {
      try {
        std::visit([&](const auto& what) { add(what, statement.line); }, statement.what);
      } catch (const Failure& failure) {
        fail(failure.result, "line {}: {}", statement.line, failure.what());
      }
    }
    add(Operation{"ret"}, function.body.back().line);
    for (const auto& [index, label] : builder_.jumps) {
      Step& jump = builder_.program.code[index];
      require(labels_.contains(label), CUDA_ERROR_INVALID_PTX, "line {}: there is no label '{}'", jump.line, label);
      jump.immediate = labels_[label];
    }
  }

  void add(Brace brace, unsigned) { brace == Brace::open ? builder_.open_scope() : builder_.close_scope(); }

  void add(const Variable& variable, unsigned) {
    variable.space == Space::shared ? builder_.define(variable.name, shared_.at(&variable))
                                    : builder_.declare(variable);
  }

  void add(const Label& label, unsigned) {
    if (!label.branch_targets.empty()) builder_.branch_targets[label.name] = label.branch_targets;
    require(labels_.emplace(label.name, here()).second, CUDA_ERROR_INVALID_PTX, "'{}' is defined twice", label.name);
  }

  void add(const Operation& operation, unsigned line) {
    Instruction instruction(builder_, operation, line);
    const Opcodes::Table& table = instruction.has_float_type() && opcodes().floating.contains(instruction.name())
                                      ? opcodes().floating
                                      : opcodes().general;
    const auto found = table.find(instruction.name());
    if (found == table.end()) instruction.reject("the opcode is not known");
    found->second(instruction);
    instruction.finish();
  }

  CodeIndex here() const { return static_cast<CodeIndex>(builder_.program.code.size()); }

  Builder builder_;
  std::map<std::string_view, const Function*> functions_;
  std::set<std::string_view> started_;
  std::map<std::string_view, CodeIndex> labels_;
  std::map<const Variable*, Symbol> shared_;  // Those declared in functions.
};

}  // namespace

Program decode(const Syntax& syntax, const Allocate& allocate) { return ModuleDecoder().decode(syntax, allocate); }

}  // namespace heddle::standin::ptx
