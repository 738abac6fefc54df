#include "compiler/jit/variables.h"

#include <fmt/format.h>

#include <cstring>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// Fresh pages are zero, and take no memory until they are touched. One on each side makes a read just outside harmless.
ProgramVariables::ProgramVariables(const VariableLayout& layout) : layout_(layout) {
  using llvm::sys::Memory;
  if (layout.variables.empty()) return;
  std::error_code error;
  mapping_ = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
      layout.bytes + layout.alignment + 2 * page_bytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  if (error)
    throw Error(fmt::format("cannot allocate {} bytes for the program's variables: {}", layout.bytes, error.message()));
  const std::uintptr_t start =
      llvm::alignAddr(static_cast<std::byte*>(mapping_.base()) + page_bytes, llvm::Align(layout.alignment));
  bytes_ = {reinterpret_cast<std::byte*>(start), layout.bytes};
}

bool ProgramVariables::are_all_zero_at_first() const {
  return std::ranges::all_of(layout_.variables, &VariableLayout::Variable::is_zero_at_first);
}

void ProgramVariables::define_in(JitLibrary& library) const {
  for (const VariableLayout::Variable& variable : layout_.variables)
    library.define(variable.symbol, &bytes_[variable.offset]);
}

void ProgramVariables::copy_first_values(JitLibrary& library) const {
  for (const VariableLayout::Variable& variable : layout_.variables) {
    if (variable.is_zero_at_first) continue;
    const std::uintptr_t value = library.address_of(first_value_symbol(variable.symbol));
    std::memcpy(&bytes_[variable.offset], reinterpret_cast<const void*>(value), variable.bytes);
  }
}

}  // namespace heddle::compiler
