// What the instructions of work-groups and those of sub-groups share.
#pragma once

#include <string_view>

#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {

// Calls the function on each component of the values, which are of one type and come before the other arguments. Where
// it does not take that type, the component goes through it as an int or a float.
llvm::Value* call_on_components(const Operation& op, std::string_view name, llvm::ArrayRef<llvm::Value*> values,
                                bool is_signed, llvm::ArrayRef<Argument> others = {});

// For a function that takes a predicate, and gives one.
llvm::Value* call_vote(const Operation& op, std::string_view name);

}  // namespace heddle::compiler::spirv
