#include "compiler/ir/context.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/ErrorHandling.h>

#include <mutex>
#include <new>

namespace heddle::compiler {

Context::Context() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    // LLVM exits if these return. Unwinding through it leaks what it was working on, and nothing worse.
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) { throw Error(reason); });
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  });
  context_.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* diagnostic, void* errors) {
        if (diagnostic->getSeverity() != llvm::DS_Error) return;
        llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        if (!stream.str().empty()) stream << '\n';
        diagnostic->print(printer);
      },
      &errors_);
}

void Context::throw_if_failed() {
  if (!errors_.empty()) throw Error(std::exchange(errors_, {}));
}

}  // namespace heddle::compiler
