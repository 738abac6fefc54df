#include "compiler/cpu/retries.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/vectorise/waiting.h"

namespace heddle::compiler {
namespace {

using Swap = llvm::AtomicCmpXchgInst;
using RetryBlocks = llvm::SmallSetVector<llvm::BasicBlock*, 8>;

llvm::Value* bits_of(llvm::Value* value) {
  while (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value)) value = cast->getOperand(0);
  return value;
}

Swap* swap_giving(llvm::Value* value, unsigned part) {
  auto* taken = llvm::dyn_cast<llvm::ExtractValueInst>(bits_of(value));
  return taken && taken->getIndices().front() == part ? llvm::dyn_cast<Swap>(taken->getAggregateOperand()) : nullptr;
}

// Whether, from its second try on, it expects just what it has last found in its place.
bool expects_what_it_found(Swap& swap, const RetryBlocks& blocks) {
  const auto is_its_place = [&](llvm::Value* pointer) {
    return pointer->stripPointerCasts() == swap.getPointerOperand()->stripPointerCasts();
  };
  llvm::SmallSetVector<llvm::Value*, 8> sources;
  sources.insert(bits_of(swap.getCompareOperand()));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(sources[i]);
    auto* load = llvm::dyn_cast<llvm::LoadInst>(sources[i]);
    Swap* earlier = swap_giving(sources[i], 0);
    auto* source = llvm::dyn_cast<llvm::Instruction>(sources[i]);
    if (!source || !blocks.contains(source->getParent())) return false;
    if (phi) {
      for (llvm::Use& incoming : phi->incoming_values())
        if (blocks.contains(phi->getIncomingBlock(incoming))) sources.insert(bits_of(incoming));
    } else if (!(load && is_its_place(load->getPointerOperand())) &&
               !(earlier && is_its_place(earlier->getPointerOperand()))) {
      return false;
    }
  }
  return true;
}

// The successor that the block goes to only after such a swap has failed, if there is one.
llvm::BasicBlock* after_failure(llvm::BasicBlock& block, const RetryBlocks& blocks) {
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (!branch || branch->isUnconditional()) return nullptr;
  Swap* swap = swap_giving(branch->getCondition(), 1);
  bool true_is_success = true;
  if (auto* test = llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition()); test && test->isEquality()) {
    true_is_success = test->getPredicate() == llvm::CmpInst::ICMP_EQ;
    for (const unsigned side : {0U, 1U})
      if (Swap* own = swap_giving(test->getOperand(side), 0);
          own && bits_of(own->getCompareOperand()) == bits_of(test->getOperand(1 - side)))
        swap = own;
  }
  return swap && expects_what_it_found(*swap, blocks) ? branch->getSuccessor(true_is_success ? 1 : 0) : nullptr;
}

// Whether each way round passes a failure.
bool loops_only_on_failure(const RetryBlocks& blocks) {
  RetryBlocks left = blocks;
  const auto is_dead_end = [&](llvm::BasicBlock* block) {
    return llvm::none_of(llvm::successors(block), [&](llvm::BasicBlock* next) {
      return llvm::is_contained(left.getArrayRef(), next) && next != after_failure(*block, blocks);
    });
  };
  while (!left.empty()) {
    const auto* found = llvm::find_if(left, is_dead_end);
    if (found == left.end()) return false;
    left.erase(found);
  }
  return true;
}

// Then nothing outside can wait on its outcome.
bool only_swaps(const RetryBlocks& blocks) {
  return llvm::all_of(blocks, [&](llvm::BasicBlock* block) {
    return llvm::all_of(*block, [&](llvm::Instruction& instruction) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      const auto is_inside = [&](llvm::User* user) {
        return blocks.contains(llvm::cast<llvm::Instruction>(user)->getParent());
      };
      return (!call || call->getIntrinsicID()) && llvm::all_of(instruction.users(), is_inside) &&
             (llvm::isa<Swap, llvm::LoadInst>(instruction) || !instruction.mayWriteToMemory());
    });
  });
}

// From the swap, or the loop that repeats it, to where all its outcomes meet. Empty if that is long, or nowhere.
RetryBlocks blocks_of_update(Swap& swap) {
  constexpr std::size_t most_blocks = 64;
  llvm::BasicBlock* start = swap.getParent();
  const llvm::DominatorTree dominators(*swap.getFunction());
  const llvm::LoopInfo loops(dominators);
  const llvm::PostDominatorTree joins(*swap.getFunction());
  llvm::BasicBlock* end = joins.getNode(start)->getIDom()->getBlock();
  if (const llvm::Loop* loop = loops.getLoopFor(start); loop && end && !loop->contains(end)) {
    start = loop->getHeader();
    for (llvm::BasicBlock* block : loop->blocks())
      if (end) end = joins.findNearestCommonDominator(end, block);
  } else {
    start = start->splitBasicBlock(&swap);
  }
  RetryBlocks blocks;
  if (end) blocks.insert(start);
  for (std::size_t i = 0; i < blocks.size() && i <= most_blocks; ++i)
    for (llvm::BasicBlock* next : llvm::successors(blocks[i]))
      if (next != end) blocks.insert(next);
  return blocks.size() > most_blocks ? RetryBlocks() : blocks;
}

// A load that only gives updates their first guess need not be volatile.
void relax_first_guesses(llvm::Function& work_item) {
  const auto is_update = [](const llvm::User* user) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    return call && call->hasFnAttr(lock_free_attribute);
  };
  for (llvm::Instruction& instruction : llvm::instructions(work_item)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (!load || load->isSimple() || llvm::isStrongerThanMonotonic(load->getOrdering())) continue;
    llvm::SmallSetVector<const llvm::User*, 8> users(load->user_begin(), load->user_end());
    for (std::size_t i = 0; i < users.size(); ++i)
      if (llvm::isa<llvm::BitCastInst, llvm::BinaryOperator>(users[i])) users.insert_range(users[i]->users());
    if (llvm::none_of(users, is_update) || !llvm::all_of(users, [&](const llvm::User* user) {
          return is_update(user) || llvm::isa<llvm::BitCastInst, llvm::BinaryOperator>(user);
        }))
      continue;
    load->setVolatile(false);
    load->setAtomic(llvm::AtomicOrdering::NotAtomic);
  }
}

}  // namespace

void outline_retries(llvm::Function& work_item) {
  constexpr std::size_t most_swaps = 2000;  // Each takes a walk of the function.
  std::vector<Swap*> swaps;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&work_item))
    for (llvm::Instruction& instruction : *block)
      if (auto* swap = llvm::dyn_cast<Swap>(&instruction)) swaps.push_back(swap);
  if (swaps.empty() || swaps.size() > most_swaps) return;
  for (Swap* swap : swaps) {
    if (swap->getFunction() != &work_item) continue;
    const RetryBlocks blocks = blocks_of_update(*swap);
    if (blocks.empty() || !only_swaps(blocks) || !loops_only_on_failure(blocks)) continue;
    llvm::Function* update =
        llvm::CodeExtractor(blocks.getArrayRef()).extractCodeRegion(llvm::CodeExtractorAnalysisCache(work_item));
    if (!update) continue;
    update->addFnAttr(lock_free_attribute);
    update->addFnAttr(llvm::Attribute::AlwaysInline);
  }
  relax_first_guesses(work_item);
}

}  // namespace heddle::compiler
