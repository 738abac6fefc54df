// Gives the IR the meaning that vendors' devices give the source, where LLVM would see undefined behaviour. Left alone,
// LLVM takes a path with such behaviour as never taken, and drops the tests and the clamps around it.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Must come before any optimisation. Afterwards:
//  - integer and address arithmetic wraps (see prove_indices for what is won back);
//  - an integer division by zero gives some value, and the lowest number over -1 gives itself;
//  - a float becomes an integer of at least 32 bits by saturation, a NaN becomes 0, and narrower types take the low
//    bits of an int;
//  - infinities and NaNs are values like others, whatever the options say;
//  - a read outside a private or constant array, or outside a vector, gives some value;
//  - an uninitialised variable gives some value, and may be passed to a function;
//  - a trap returns, since a kernel must not be able to end its host.
void harden(llvm::Module& module);
// The same for one function, as far as its variables are in registers. It may be hardened again.
void harden_function(llvm::Function& function);

// The part of that which waits for inlining, since only then is it known which private variables stay in memory. It
// moves the others into registers. The entry's one parameter is the launch block.
void harden_variables(llvm::Function& entry);

}  // namespace heddle::compiler
