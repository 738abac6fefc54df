// Widens one instruction across the lanes of a pack.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// For an instruction that is neither uniform, a phi nor a terminator.
Components widen_instruction(Pack& pack, llvm::Instruction& instruction);

// Whether a call with varying operands has a vector form.
bool has_vector_form(const llvm::CallInst& call, const SimdHardware& hardware);

// Applies `operation` to slices of `lanes` lanes of the operands, and joins the results.
llvm::Value* in_slices(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> operands, unsigned lanes,
                       llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> operation);

}  // namespace heddle::compiler
