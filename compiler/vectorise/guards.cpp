#include "compiler/vectorise/guards.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/memory.h"

namespace heddle::compiler {
namespace {

// Twice as much must be compiled, and longer code spends less of its time on memory.
constexpr std::size_t most_guarded_instructions = 300;
constexpr unsigned deepest_condition = 8;

struct Guard {
  llvm::BranchInst* branch;
  unsigned side;                                // The successor that is guarded.
  llvm::SmallVector<llvm::BasicBlock*> blocks;  // That successor first, and all that it dominates.
  std::size_t block_accesses = 0;
};

// Whether it only sets ids against bounds, in such a way that neighbours are likely all to get the outcome.
bool is_likely_for_all(llvm::Value* condition, bool outcome, const Divergence& divergence, unsigned depth = 0) {
  using namespace llvm::PatternMatch;
  if (divergence.shape(condition).is_uniform()) return true;
  if (depth == deepest_condition) return false;
  llvm::Value* left = nullptr;
  llvm::Value* right = nullptr;
  if (match(condition, m_Not(m_Value(left)))) return is_likely_for_all(left, !outcome, divergence, depth + 1);
  if (match(condition, m_LogicalOp(m_Value(left), m_Value(right))))
    return is_likely_for_all(left, outcome, divergence, depth + 1) &&
           is_likely_for_all(right, outcome, divergence, depth + 1);
  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition);
  return test && (outcome ? test->getPredicate() : test->getInversePredicate()) != llvm::CmpInst::ICMP_EQ &&
         llvm::none_of(test->operands(), [&](const llvm::Value* side) { return divergence.shape(side).is_varying(); });
}

std::optional<Guard> guard_at(llvm::BranchInst& branch, const Divergence& divergence,
                              const llvm::DominatorTree& dominators) {
  std::optional<Guard> best;
  for (const unsigned side : {0U, 1U}) {
    if (!branch.getSuccessor(side)->getSinglePredecessor() ||
        !is_likely_for_all(branch.getCondition(), side == 0, divergence))
      continue;
    Guard guard{&branch, side};
    dominators.getDescendants(branch.getSuccessor(side), guard.blocks);
    std::size_t instructions = 0;
    for (const llvm::BasicBlock* block : guard.blocks) {
      instructions += block->size();
      for (const llvm::Instruction& access : *block)
        if (const llvm::Value* address = llvm::getLoadStorePointerOperand(&access))
          guard.block_accesses += is_block_access(access, divergence.shape(address)) ? 1 : 0;
    }
    if (instructions <= most_guarded_instructions && guard.block_accesses > (best ? best->block_accesses : 0))
      best = std::move(guard);
  }
  return best;
}

std::optional<Guard> first_guard(llvm::Function& function) {
  const Divergence divergence(function);
  const llvm::DominatorTree dominators(function);
  for (const Schedule::Step& step : divergence.schedule().steps()) {
    if (step.lanes_of != &function.getEntryBlock() || !divergence.branch_diverges(*step.block) ||
        divergence.schedule().loops().getLoopFor(step.block))
      continue;
    if (auto guard = guard_at(*llvm::cast<llvm::BranchInst>(step.block->getTerminator()), divergence, dominators))
      return guard;
  }
  return std::nullopt;
}

// Gives the copy of the first. What they define is used elsewhere only by phis, since they are all that it dominates.
llvm::BasicBlock* copy_blocks(llvm::ArrayRef<llvm::BasicBlock*> blocks) {
  llvm::ValueToValueMapTy copies;
  llvm::SmallVector<llvm::BasicBlock*> made;
  for (llvm::BasicBlock* block : blocks)
    copies[block] = made.emplace_back(llvm::CloneBasicBlock(block, copies, ".whole", block->getParent()));
  llvm::remapInstructionsInBlocks(made, copies);
  for (auto [block, copy] : llvm::zip_equal(blocks, made)) {
    for (llvm::BasicBlock* next : llvm::successors(block)) {
      if (copies.count(next) != 0) continue;
      for (llvm::PHINode& phi : next->phis()) {
        llvm::Value* value = phi.getIncomingValueForBlock(block);
        phi.addIncoming(copies.count(value) != 0 ? &*copies[value] : value, copy);
      }
    }
  }
  return made.front();
}

}  // namespace

llvm::Function* with_path_for_whole_packs(llvm::Function& function) {
  const std::optional<Guard> guard = first_guard(function);
  if (!guard) return nullptr;
  llvm::ValueToValueMapTy copies;
  llvm::Function* copy = llvm::CloneFunction(&function, copies);
  copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  auto& branch = *llvm::cast<llvm::BranchInst>(copies[guard->branch]);
  llvm::SmallVector<llvm::BasicBlock*> blocks;
  for (llvm::BasicBlock* block : guard->blocks) blocks.push_back(llvm::cast<llvm::BasicBlock>(copies[block]));

  llvm::FoldSingleEntryPHINodes(blocks.front());
  llvm::BasicBlock* whole = copy_blocks(blocks);
  llvm::BasicBlock* head = branch.getParent();
  llvm::BasicBlock* mixed = head->splitBasicBlock(&branch, "mixed");
  head->getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(head);
  llvm::Value* passes = guard->side == 0 ? branch.getCondition() : builder.CreateNot(branch.getCondition());
  builder.CreateCondBr(in_all_lanes(builder, passes), whole, mixed);
  canonicalise(*copy);
  return copy;
}

}  // namespace heddle::compiler
