#include "compiler/cpu/branchless.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t most_guarded_instructions = 12;
constexpr unsigned deepest_search = 8;
constexpr unsigned spare_bytes = 8;

// Whether it comes, within the loop, from a chain of that many loads from global memory.
bool follows_loads(const llvm::Value* value, unsigned loads, const llvm::Loop& loop, unsigned depth = 0) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (loads == 0) return true;
  if (!instruction || !loop.contains(instruction) || llvm::isa<llvm::PHINode>(value) || depth == deepest_search)
    return false;
  if (llvm::isa<llvm::LoadInst>(value) && llvm::getLoadStoreAddressSpace(value) == global_space) --loads;
  return llvm::any_of(instruction->operand_values(),
                      [&](const llvm::Value* operand) { return follows_loads(operand, loads, loop, depth + 1); });
}

bool is_plain_access(const llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) || instruction.isVolatile() || instruction.isAtomic())
    return false;
  return instruction.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&instruction)) <= spare_bytes;
}

bool can_always_run(const llvm::BasicBlock& block) {
  const auto body = llvm::drop_end(block);
  return block.size() <= most_guarded_instructions && block.phis().empty() &&
         llvm::any_of(body, llvm::IsaPred<llvm::StoreInst>) && llvm::all_of(body, [](const llvm::Instruction& each) {
           return is_plain_access(each) || (!each.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&each));
         });
}

void run_always(llvm::BranchInst& branch, unsigned side) {
  llvm::BasicBlock& entry = branch.getFunction()->getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.begin());
  llvm::AllocaInst* spare = builder.CreateAlloca(builder.getIntNTy(8 * spare_bytes));
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::drop_end(*branch.getSuccessor(side)))) {
    instruction.moveBefore(branch.getIterator());
    instruction.dropUBImplyingAttrsAndMetadata();
    if (!is_plain_access(instruction)) continue;
    llvm::Use& address = instruction.getOperandUse(instruction.getNumOperands() - 1);
    builder.SetInsertPoint(&instruction);
    std::array<llvm::Value*, 2> sides;
    sides[side] = address;
    sides[1 - side] = builder.CreateAddrSpaceCast(spare, address->getType());
    llvm::Value* chosen = builder.CreateSelect(branch.getCondition(), sides[0], sides[1]);
    llvm::cast<llvm::Instruction>(chosen)->setMetadata(llvm::LLVMContext::MD_unpredictable,
                                                       llvm::MDNode::get(branch.getContext(), {}));
    address.set(chosen);
    llvm::setLoadStoreAlignment(&instruction, llvm::Align(1));
  }
}

}  // namespace

void store_without_branches(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  bool has_changed = false;
  for (llvm::BasicBlock& block : function) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    const llvm::Loop* loop = loops.getLoopFor(&block);
    if (!loop || !branch || branch->isUnconditional() || !follows_loads(branch->getCondition(), 2, *loop)) continue;
    for (const unsigned side : {0U, 1U}) {
      const llvm::BasicBlock& guarded = *branch->getSuccessor(side);
      if (guarded.getSinglePredecessor() && guarded.getSingleSuccessor() == branch->getSuccessor(1 - side) &&
          can_always_run(guarded)) {
        run_always(*branch, side);
        has_changed = true;
      }
    }
  }
  if (has_changed) run_passes(function, "simplifycfg");
}

}  // namespace heddle::compiler
