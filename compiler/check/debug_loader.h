// Loads the code of a program that was compiled with -g, and tells gdb and perf of it.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm::orc {
class JITDylib;
}

namespace heddle::compiler::checking {

// Adds the object to the library and returns true, if it has source lines. Throws Error.
bool load_if_debuggable(llvm::orc::JITDylib& library, llvm::StringRef object);

}  // namespace heddle::compiler::checking
