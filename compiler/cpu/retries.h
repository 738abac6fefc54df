// Updates by compare-and-swap, such as OpenCL 1.2's way to add floats atomically.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Code that tries again only when another has changed the value meanwhile waits for nobody, unlike a lock. Each such
// update becomes a call, which a pack makes for one lane after another. The callees have lock_free_attribute.
void outline_retries(llvm::Function& work_item);

}  // namespace heddle::compiler
