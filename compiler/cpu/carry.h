// Carries a work-item's live values across barriers.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/barriers.h"
#include "compiler/cpu/frame.h"

namespace heddle::compiler {

// Each value goes the cheapest way open to it: computed again from ids, arguments and what the group carries; or else
// kept once for the group, once for the pack, or once for each work-item. The builders are in functions with a
// work-item's parameters.
class Carrier {
 public:
  using Copies = llvm::DenseMap<const llvm::Value*, llvm::Value*>;

  // Adds to the live values those of the group from which others are computed again.
  Carrier(llvm::Function& work_item, ResumePoints& resume_points, unsigned lanes, Frame& frame);

  // Gives the value after a barrier. `copies` has what was already restored at this point.
  llvm::Value* restore(llvm::IRBuilder<>& builder, llvm::Value* value, Copies& copies);
  // Keeps `current` as the value of `value`. Gives the store, or null if none is needed.
  llvm::StoreInst* save(llvm::IRBuilder<>& builder, const llvm::Instruction& value, llvm::Value* current);
  // A phi and its sources are kept in one place where they can be, so that passing a value on copies nothing.
  bool share_a_slot(const llvm::Instruction& a, const llvm::Instruction& b) const;

  // The size of what the group carries. Its first 32 bits are left for the number of the next region.
  std::uint64_t group_bytes() const { return group_.bytes(); }

  // GPUs let a work-item return while others go on to barriers, and programs rely on that. Where it may happen, each
  // item has a flag that says whether it is still running; this gives its address, or null.
  llvm::Value* running_flag(llvm::IRBuilder<>& builder) const;

 private:
  enum class Sharing { group, pack, item };
  struct Slot {
    Sharing sharing;
    std::uint64_t offset;
    std::uint64_t bytes;
    llvm::Align alignment;
    std::optional<std::int64_t> stride;
  };

  unsigned cost_to_recompute(const llvm::Value* value, const Divergence& in_group);
  void add_inputs(std::vector<llvm::Instruction*>& live, const Divergence& in_group);
  void place_item_slots(const std::vector<const llvm::Instruction*>& values, const ResumePoints& resume_points,
                        unsigned lanes, Frame& frame);
  llvm::Value* address(llvm::IRBuilder<>& builder, const Slot& slot, bool to_save) const;

  llvm::DenseMap<const llvm::Value*, unsigned> costs_;
  llvm::DenseMap<const llvm::Value*, Slot> slots_;
  std::optional<Slot> running_;
  Frame group_;
};

}  // namespace heddle::compiler
