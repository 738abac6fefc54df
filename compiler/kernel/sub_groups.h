// What both targets need to lower the primitives of sub-groups.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>

namespace heddle::compiler {

struct PlaceInGroup {  // As 32-bit integers.
  llvm::Value* item;   // The linear local id.
  llvm::Value* items;  // The size of the group.
};

PlaceInGroup place_in_group(llvm::IRBuilder<>& builder);

// Replaces sub_group_id and sub_group_lane in an entry (see make_entry) by arithmetic on the local ids.
void compute_sub_group_ids(llvm::Function& entry, std::uint32_t size);

// Whether it is a call of a primitive in which the work-items of a sub-group act together.
bool joins_sub_group(const llvm::Instruction& instruction);

// For such a call: whether all of the sub-group are known to make it.
bool is_made_by_all(const llvm::CallInst& call);

// Inserts a barrier among those of the sub-group that come to it together.
void meet_in_sub_group(llvm::IRBuilder<>& builder);

}  // namespace heddle::compiler
