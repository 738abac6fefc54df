// Source lines in the IR. Checks need them until they are added; with -g they go on into the machine code.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler::checking {

// Removes the lines, unless the program was compiled with -g.
void drop_unwanted_lines(llvm::Module& module);

// The passes move instructions into functions that the source does not have, and leave them their lines. This describes
// those functions, so that code generation keeps the lines, and names them after the kernel.
void describe_new_functions(llvm::Module& module, llvm::StringRef kernel);

}  // namespace heddle::compiler::checking
