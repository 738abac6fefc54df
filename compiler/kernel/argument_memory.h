// Which of a kernel's arguments an access goes through.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/kernel_info.h"

namespace heddle::compiler {

// These take a value of the kernel's entry. An image's argument starts with the address of its pixels.
const ArgumentInfo* memory_loaded_by(const llvm::Value& address, const llvm::Function& entry, const KernelInfo& kernel);
// Empty if the pointer may lead anywhere else.
llvm::SmallVector<const ArgumentInfo*, 2> memory_behind(const llvm::Value& pointer, const llvm::Function& entry,
                                                        const KernelInfo& kernel);

// Tells LLVM that accesses through different arguments never meet: see LaunchHeader::is_unaliased. Unlike noalias, its
// scopes do not hide the memory from a barrier or a fence.
void set_arguments_apart(llvm::Function& entry, const KernelInfo& kernel);

}  // namespace heddle::compiler
