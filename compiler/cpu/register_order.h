// The order of long straight code, such as the update of a tile of sums, that has more values than registers.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// Finishes a few results before it starts on the next, in blocks where that needs far fewer registers.
void order_for_registers(llvm::Function& function, const SimdHardware& hardware);

}  // namespace heddle::compiler
