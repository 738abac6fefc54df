// Leaves marks in a checked program for what inlining and the promotion of variables would lose.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "compiler/check/calls.h"

namespace heddle::compiler::checking {

// Before link_builtins, and any other pass. Notes what the source calls each variable, fills the private ones with an
// unset mark, and marks the padding that is copied, each call that gives order and the program's own branches.
void mark_program(llvm::Module& module);

// For code that is made from such a program and is not checked. An unset mark becomes 0.
void drop_marks(llvm::Module& module);

// "local variable 'tile'". Empty for a variable of the built-in functions.
llvm::StringRef variable_name(const llvm::GlobalVariable& variable);
std::string variable_name(const llvm::AllocaInst& variable);

// If the value is an unset mark, which is a byte: the name of its variable.
std::optional<llvm::StringRef> unset_variable(const llvm::Value& value);

// Whether it gives its operand, which is a struct's padding and so need not be initialised.
bool is_padding_mark(const llvm::Value& value);

// If the instruction marks a step. Its first operand is the step's flags.
std::optional<Step> marked_step(const llvm::Instruction& instruction);

// The built-in functions branch on values that the program may never use, such as the unset components of a vector.
bool is_program_branch(const llvm::Instruction& instruction);

}  // namespace heddle::compiler::checking
