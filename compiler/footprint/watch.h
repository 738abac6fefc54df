// Makes CPU code report its accesses, so that they can be checked.
#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>
#include <optional>

#include "compiler/footprint.h"

namespace heddle::compiler::footprint {

// Puts a call of a host function before each access that may be to a buffer. It follows no pointer, and so does not
// share the mistakes of the analysis.
void report_accesses(llvm::Module& module);

// The address of that function, if this is its name.
std::optional<std::uintptr_t> reporter_address(llvm::StringRef name);

// Who is told of the calling thread's accesses. May be null.
void set_watcher(AccessWatcher* watcher);

}  // namespace heddle::compiler::footprint
