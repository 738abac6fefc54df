// A program under construction, and the names that are in scope.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tests/standin/ptx/program.h"

namespace heddle::standin::ptx {

struct Symbol {
  Space space = Space::reg;  // A function's .param variables are local: only a kernel's are in Space::param.
  Row row = Row::none;       // Of a register.
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

struct Callee {
  CodeIndex start = 0;
  Row return_address = Row::none;  // None for a kernel.
  std::vector<Symbol> results;
  std::vector<Symbol> parameters;
};

class Builder {
 public:
  Builder();

  Row new_rows(std::uint64_t count);
  Row literal(std::uint64_t value);

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }
  // Finds room for a register or a local, shared or function's .param variable.
  Symbol declare(const Variable& variable);
  Symbol define(std::string_view name, const Symbol& symbol);
  Symbol find(std::string_view name) const;

  Program program;
  std::map<std::string_view, Callee> callees;

  // Of the function that is being decoded.
  Callee current;
  std::vector<std::pair<CodeIndex, std::string_view>> jumps;  // Steps whose immediate is to be a label's place.
  std::map<std::string_view, std::span<const Operand>> branch_targets;

 private:
  struct Scope {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::unordered_map<std::string_view, std::pair<Row, std::uint64_t>> numbered;
  };

  std::vector<Scope> scopes_;
  std::unordered_map<std::uint64_t, Row> literals_;
};

}  // namespace heddle::standin::ptx
