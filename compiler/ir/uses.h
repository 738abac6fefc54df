// What a function uses, and who calls a function.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

namespace heddle::compiler {

using GlobalSet = llvm::SetVector<const llvm::GlobalValue*>;

// The roots, and the functions and variables that they use, directly or not, in a repeatable order.
GlobalSet reachable_from(llvm::ArrayRef<const llvm::GlobalValue*> roots);

// A copy of the roots' module with only what they use.
std::unique_ptr<llvm::Module> extract(llvm::ArrayRef<const llvm::GlobalValue*> roots);

// The calls in `caller` of the function with this name.
std::vector<llvm::CallInst*> calls_in(llvm::Function& caller, llvm::StringRef callee);

bool is_call_of(const llvm::Value& value, llvm::StringRef callee);

// The intrinsic that the value is a call of, or `not_intrinsic`.
llvm::Intrinsic::ID intrinsic_of(const llvm::Value& value);

// The size of the function's own variables in memory.
std::uint64_t variable_bytes(const llvm::Function& function);

bool is_local_variable(const llvm::GlobalValue* global);

// Lets LLVM move, merge and drop calls of a function that is only declared.
void mark_pure(llvm::Function& function);

// Tells LLVM that the load gives neither undef nor poison, and returns it.
llvm::LoadInst* mark_defined(llvm::LoadInst* load);

void replace_and_erase(llvm::Instruction& instruction, llvm::Value* replacement);

// Whether the first value of some variable is made from it.
bool is_in_an_initialiser(const llvm::Value& address);

}  // namespace heddle::compiler
