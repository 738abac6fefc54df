// Finds the pointers that a kernel takes inside its struct arguments, as SYCL's kernels take what they capture, so that
// a launch can bind them as it binds pointer arguments.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "compiler/kernel_info.h"

namespace heddle::compiler {

// Where it can see every use of a kernel's struct arguments, it has the kernel load each pointer in them once, at its
// start. That may inline calls that are given the structs.
void lift_member_pointers(llvm::Module& module);

// Whether the loads that were lifted are the kernel's only way to the pointers in its struct arguments.
bool has_lifted_members(const llvm::Function& kernel);

// Appends an entry for each of those loads to the entries for the kernel's parameters.
void describe_member_pointers(const llvm::Function& kernel, std::vector<ArgumentInfo>& arguments);

}  // namespace heddle::compiler
