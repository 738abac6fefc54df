#include "compiler/cpu/sub_groups.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include <cassert>

#include "compiler/cpu/turns.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/lock_step.h"
#include "compiler/vectorise/waiting.h"

namespace heddle::compiler {
namespace {

// In such packs a sub-group's id is uniform, and its lanes have a known stride.
bool gains_from_sub_groups(llvm::Function& entry, const Specialisation& specialisation, std::uint32_t size) {
  return specialisation.by_group && !sub_groups_span_rows(specialisation, size) &&
         !(calls_in(entry, primitive::sub_group_id).empty() && calls_in(entry, primitive::sub_group_lane).empty()) &&
         !may_wait_for_other_items(entry, llvm::LoopInfo(llvm::DominatorTree(entry)));
}

}  // namespace

void plan_sub_groups(llvm::Function& entry, const KernelInfo& kernel, SimdLimit simd, PreparedKernel& prepared) {
  Specialisation& specialisation = prepared.specialisation;
  const std::uint32_t size = kernel.sub_group_size();
  const bool may_race = !kernel.bounds_offset;  // Only code with a race needs lock step, and a check fails that.
  prepared.hints.may_need_lock_step = may_race && !specialisation.local_size && mixes_local_reads_and_writes(entry);
  const bool is_in_step = may_race && keep_in_lock_step(entry, kernel, specialisation.local_size);
  const bool acts_together = llvm::any_of(llvm::instructions(entry), joins_sub_group);
  if (acts_together) take_turns_at_locks(entry, size);
  const bool packs_them =
      acts_together || (simd != SimdLimit::none && gains_from_sub_groups(entry, specialisation, size));
  // Only volatile global memory keeps a kernel in step that is not run by group. Its packs are runs of a row.
  assert(specialisation.by_group || is_in_step || !packs_them);
  if (!packs_them || !specialisation.by_group) compute_sub_group_ids(entry, size);
  if (!packs_them) return;
  prepared.width_reason = is_in_step ? "a warp runs in lock step" : "a pack is a sub-group";
  prepared.hints.packs_sub_groups = true;
  prepared.hints.shapes = {VectorShape{size}};
  specialisation.sub_group_size = size;
  if (specialisation.by_group) specialisation.lane_dimension = 0;
}

}  // namespace heddle::compiler
