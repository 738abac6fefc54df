#include "tests/standin/ptx/builder.h"

#include <charconv>

#include "support/arithmetic.h"
#include "tests/standin/failure.h"

namespace heddle::standin::ptx {
namespace {

constexpr std::uint64_t max_rows = 1 << 22;
constexpr std::uint64_t max_variable_bytes = 1 << 30;

constexpr std::array<std::string_view, 12> special_registers = {"%tid.x",   "%tid.y",    "%tid.z",    "%ntid.x",
                                                                "%ntid.y",  "%ntid.z",   "%ctaid.x",  "%ctaid.y",
                                                                "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z"};

}  // namespace

Builder::Builder() {
  open_scope();
  for (std::size_t index = 0; index < special_registers.size(); ++index)
    define(special_registers[index], {.row = Row::tid + index});
  define("_", {.row = new_rows(1)});
}

Row Builder::new_rows(std::uint64_t count) {
  require(count <= max_rows && program.end_row + count <= Row{max_rows}, CUDA_ERROR_INVALID_PTX,
          "more than {} registers", max_rows);
  return std::exchange(program.end_row, program.end_row + count);
}

Row Builder::literal(std::uint64_t value) {
  const auto [position, added] = literals_.try_emplace(value);
  if (added) program.literals.emplace_back(position->second = new_rows(1), value);
  return position->second;
}

Symbol Builder::declare(const Variable& variable) {
  if (variable.space == Space::reg) {
    const Row first = new_rows(variable.count);
    if (!variable.numbered) return define(variable.name, {.row = first});
    scopes_.back().numbered[variable.name] = {first, variable.count};
    return {};
  }
  require(variable.space != Space::global && variable.space != Space::constant && variable.initialiser.empty() &&
              variable.count <= max_variable_bytes,
          CUDA_ERROR_INVALID_PTX, "'{}' cannot be declared like this here", variable.name);
  const bool shared = variable.space == Space::shared;
  std::uint64_t& used = shared ? program.static_shared_bytes : program.local_bytes;
  const std::uint64_t address = round_up(used, variable.alignment);
  used = address + variable.bytes();
  return define(variable.name, {shared ? Space::shared : Space::local, Row::none, address, variable.bytes()});
}

Symbol Builder::define(std::string_view name, const Symbol& symbol) {
  require(scopes_.back().symbols.emplace(name, symbol).second, CUDA_ERROR_INVALID_PTX, "'{}' is declared twice", name);
  return symbol;
}

Symbol Builder::find(std::string_view name) const {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  std::uint64_t index = max_rows;
  std::from_chars(name.begin() + stem.size(), name.end(), index);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->symbols.find(name); found != scope->symbols.end()) return found->second;
    if (const auto found = scope->numbered.find(stem); found != scope->numbered.end() && index < found->second.second)
      return {.row = found->second.first + index};
  }
  fail(CUDA_ERROR_INVALID_PTX, "'{}' is not declared", name);
}

}  // namespace heddle::standin::ptx
