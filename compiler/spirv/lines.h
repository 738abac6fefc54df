// Gives the IR the source lines that a module has, by OpLine or by DebugLine, for the reports of checked kernels.
#pragma once

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/spirv/definitions.h"

namespace heddle::compiler::spirv {

// A line that makes no sense is left out. A module with no lines gets no debug information.
class Lines {
 public:
  explicit Lines(const Definitions& definitions);

  // Before each instruction of a function is read, its labels and hints too: gives the builder that one's line.
  void follow(const Instruction& instruction, llvm::IRBuilder<>& builder);
  void finish();

 private:
  bool is_debug_instruction(const Instruction& instruction, Word number, std::size_t operands) const;
  llvm::DIFile* file_named(Id string);

  const Definitions& definitions_;
  llvm::DIBuilder descriptions_;
  llvm::DICompileUnit* unit_ = nullptr;
  llvm::DenseMap<Id, std::string_view> strings_;
  llvm::DenseMap<Id, Id> sources_;    // The string that names each DebugSource.
  llvm::DenseMap<Id, Word> numbers_;  // Of the constants.
  SourceLine debug_line_;
};

}  // namespace heddle::compiler::spirv
