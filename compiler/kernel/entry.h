// Turns one kernel of a program into the function that both targets start from.
#pragma once

#include <llvm/IR/Module.h>

#include <span>

#include "compiler/ir/dump.h"
#include "compiler/kernel/known_field.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

// Takes a spir64 module after link_builtins, and leaves in it only `void heddle_entry(ptr block)`, one work-item's
// work, and what that needs:
//  - arguments and launch-wide queries are loads from the launch block (a private-space pointer, never written);
//  - local variables and arguments are offsets from primitive::local_memory;
//  - the primitives that remain are called from the entry alone, with constant dimensions: local_id, local_size,
//    group_id, global_id, local_memory, is_local, is_private, sub_group_id, sub_group_lane and the convergent ones;
//  - other functions are internal, use the C calling convention, and are there because they are rare or large;
//  - it has the meaning that harden() describes;
//  - variables are in registers where they can be, and the code is simplified but not optimised for any target.
// It serves only launches with those `formats`; see formats_in.
// Only code that will run `with_checks` gets them; see Configuration::checks_kernels.
llvm::Function& make_entry(llvm::Module& module, const KernelInfo& kernel, Dump& dump,
                           std::span<const KnownField> formats = {}, bool with_checks = false);

}  // namespace heddle::compiler
