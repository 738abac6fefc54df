// The function that runs one work-item on the CPU. It is told who it is by its parameters.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/cpu/variant.h"

namespace heddle::compiler {

inline constexpr llvm::StringLiteral work_item_name = "work_item";

// The parameters of that function, and of the regions and packs made from it. Ids are those of the pack's first lane;
// if packs span rows, they are as if the group were one row.
enum WorkItemParameter : unsigned {
  block_parameter,
  local_memory_parameter,
  frame_parameter,        // The pack's private variables, and what it carries across barriers.
  carried_in_parameter,   // What the whole group carried across the last barrier...
  carried_out_parameter,  // ...and will carry across the next.
  local_id_parameters,    // If the specialisation is not by group, the whole range counts as one.

  global_id_parameters = local_id_parameters + 3,
  group_id_parameters = global_id_parameters + 3,
  local_size_parameters = group_id_parameters + 3,
  active_lanes_parameter = local_size_parameters + 3,
  parameter_count,
};

// Replaces the entry (see make_entry) by that function. Of the primitives, only is_private and the convergent ones
// remain.
llvm::Function& make_work_item(llvm::Function& entry, const Specialisation& specialisation);

// See separate_lane_bits, of which this is the pass for a work-item.
unsigned simplify_ids(llvm::Function& work_item, const Specialisation& specialisation, unsigned lanes);

// Where a value of the work-item is loaded from, if that is a fixed place in the launch block.
std::optional<std::uint32_t> offset_in_block(const llvm::Value& value);
// The integer of the launch block that an instruction of the work-item loads, if it does.
std::optional<BlockField> field_loaded_by(const llvm::Instruction& instruction);

// Removes what LLVM knows of one work-item and is untrue, or in the way, when several run in one function.
void drop_single_item_facts(llvm::Function& work_item);

}  // namespace heddle::compiler
