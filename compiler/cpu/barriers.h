// Finds where a work-item's code must stop for the rest of its group, and what is live there.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

#include <vector>

#include "compiler/vectorise/divergence.h"

namespace heddle::compiler {

// For each block that resumes after a barrier, the values that are live on entering it.
using ResumePoints = llvm::MapVector<llvm::BasicBlock*, std::vector<llvm::Instruction*>>;

// Removes the barriers, leaving each as the only edge into a resume block. The function is canonical, and stays so.
ResumePoints cut_at_barriers(llvm::Function& work_item);

// The blocks that can run from `start` without passing a barrier.
llvm::SetVector<llvm::BasicBlock*> region_from(llvm::BasicBlock& start, const ResumePoints& resume_points);

// A group's packs run one after another, so they may read one address at different times and find different values.
enum class Loads {
  may_differ,
  agree,  // Unless the work-items wait for each other. It is safe for what leads to a barrier, which all must reach.
};

// The analysis in which "uniform" means the same in the whole work-group.
Divergence group_divergence(llvm::Function& work_item, Loads loads);

}  // namespace heddle::compiler
