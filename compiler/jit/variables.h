// The one block of memory in which a program's variables live.
#pragma once

#include <llvm/Support/Memory.h>

#include <cstddef>
#include <span>

#include "compiler/jit/library.h"
#include "compiler/kernel/description.h"

namespace heddle::compiler {

class ProgramVariables {
 public:
  // `layout` outlives this object. Throws Error.
  explicit ProgramVariables(const VariableLayout& layout);

  std::span<std::byte> bytes() const { return bytes_; }
  bool are_all_zero_at_first() const;

  // Binds the variables' symbols in the library to their places. Throws Error, as does the next.
  void define_in(JitLibrary& library) const;
  // The library has the object that was made from LinkedProgram::first_values.
  void copy_first_values(JitLibrary& library) const;

 private:
  const VariableLayout& layout_;
  llvm::sys::OwningMemoryBlock mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace heddle::compiler
