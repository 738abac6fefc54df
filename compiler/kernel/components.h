// Makes an access to some components of a vector in shared memory touch only those, as on vendors' devices.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Clang makes `p->x = value` a load and a store of the whole vector, which undoes another work-item's `p->y = value`.
// Both come before any optimisation, which would hide that form.
void narrow_component_stores(llvm::Module& module);

// To read too much changes no result, but a check would take it for a race.
void narrow_component_loads(llvm::Module& module);

}  // namespace heddle::compiler
