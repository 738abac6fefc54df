// Keeps LLVM from printing or ending the process: its errors become exceptions.
#pragma once

#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/Error.h>

#include <string>

#include "compiler/compiler.h"

namespace heddle::compiler {

// An LLVM context that collects the errors reported to it. For one thread at a time.
class Context {
 public:
  Context();

  llvm::LLVMContext& llvm() { return context_; }
  // Throws the errors reported since the last call, if there are any.
  void throw_if_failed();

 private:
  llvm::LLVMContext context_;
  std::string errors_;
};

inline void check(llvm::Error error) {
  if (error) throw Error(llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

}  // namespace heddle::compiler
