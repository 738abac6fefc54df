// Specialises a kernel on its images' formats and its samplers, which a launch knows and the source does not.
#pragma once

#include <llvm/IR/Function.h>

#include <span>
#include <vector>

#include "compiler/kernel/known_field.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler {

// None if the block is empty.
std::vector<KnownField> formats_in(const KernelInfo& kernel, std::span<const std::byte> block);

// Leaves only the code for those formats and samplers. It follows harden, and precedes inlining, so that each is worked
// on once however many calls there are, and so that they are small enough to inline.
void fix_formats(llvm::Function& function, const KernelInfo& kernel, std::span<const KnownField> formats);

}  // namespace heddle::compiler
