// Moves a work-item's variables that live in memory into its pack's frame.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/cpu/frame.h"

namespace heddle::compiler {

// An array that is only ever accessed in elements of one size has the lanes' copies interleaved, so that a uniform
// index gives a contiguous access. Other variables lie whole, one lane's after another's. Also lowers is_private.
void place_private_variables(llvm::Function& work_item, unsigned lanes, Frame& frame);

// `volatile int id = get_local_id(0)` steers a GPU's compiler, and would hide the id's stride. An integer that is set
// once, at the start, and whose address goes nowhere, stops being volatile.
void forget_volatile_ids(llvm::Function& entry);

}  // namespace heddle::compiler
