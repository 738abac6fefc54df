// Lets inline assembly be written as for NVIDIA's platform.
#pragma once

#include <clang/Lex/Preprocessor.h>

namespace heddle::compiler {

// Clang takes any letter for an input, but wants an output to have one that it knows for a register. So "=f" becomes
// "=rf", and ptx::prepare_assembly takes the `r` out again. And `asm` at the start of a statement is `__asm__`, unless
// the program has used the word as a name, which OpenCL C allows.
class AssemblyOperands {
 public:
  explicit AssemblyOperands(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  // For each token, before the parser sees it.
  void notice(clang::Token& token);

 private:
  void notice_keyword(clang::Token& token);

  clang::Preprocessor& preprocessor_;
  bool may_start_statement_ = false;
  bool is_asm_a_name_ = false;
  bool is_in_statement_ = false;
};

}  // namespace heddle::compiler
