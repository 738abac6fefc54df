#include "compiler/vectorise/schedule.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Local.h>

#include <cassert>

#include "compiler/ir/passes.h"
#include "compiler/ir/reducible.h"

namespace heddle::compiler {

void canonicalise(llvm::Function& function) {
  run_passes(function, "lower-switch");
  llvm::removeUnreachableBlocks(function);
  for (llvm::BasicBlock& block : function) {
    llvm::Instruction* end = block.getTerminator();
    if (!llvm::isa<llvm::UnreachableInst>(end)) continue;
    llvm::IRBuilder<>(end).CreateRetVoid();
    end->eraseFromParent();
  }
  make_reducible(function);
  run_passes(function, "mergereturn,loop-simplify,lcssa");
}

Schedule::Schedule(llvm::Function& function) : dominators_(function), loops_(dominators_) {
  assert(llvm::all_of(loops_.getLoopsInPreorder(), [](const llvm::Loop* loop) { return loop->isLoopSimplifyForm(); }));
  order_blocks();
}

const llvm::Loop* Schedule::outermost_loop_left(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const {
  const llvm::Loop* left = nullptr;
  for (const llvm::Loop* loop = loops_.getLoopFor(from); loop && !loop->contains(to); loop = loop->getParentLoop())
    left = loop;
  return left;
}

// The block's parent in the dominator tree, except that a loop's exits hang from its header.
llvm::BasicBlock* Schedule::parent_of(const llvm::BasicBlock& block) const {
  const llvm::DomTreeNode* dominator = dominators_.getNode(&block)->getIDom();
  if (!dominator) return nullptr;
  const llvm::Loop* left = outermost_loop_left(dominator->getBlock(), &block);
  return left ? left->getHeader() : dominator->getBlock();
}

void Schedule::order_blocks() {
  llvm::DenseMap<llvm::BasicBlock*, std::vector<llvm::BasicBlock*>> children;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(dominators_.getRoot()->getParent()))
    children[parent_of(*block)].push_back(block);

  // A walk of that tree in preorder, with its own stack: the tree may be thousands of blocks deep.
  enum class Action { enter, end_loop, leave };
  std::vector<std::pair<Action, llvm::BasicBlock*>> stack = {{Action::enter, dominators_.getRoot()}};
  while (!stack.empty()) {
    const auto [action, block] = stack.back();
    stack.pop_back();
    const auto here = static_cast<Position>(steps_.size());
    if (action == Action::leave) {
      subtree_end_[block] = here;
    } else if (action == Action::end_loop) {
      loop_end_[loops_.getLoopFor(block)] = here;
      steps_.push_back({.block = block, .ends_loop = true});
    } else {
      position_[block] = here;
      steps_.push_back({.block = block});
      stack.emplace_back(Action::leave, block);
      const llvm::Loop* headed = loops_.isLoopHeader(block) ? loops_.getLoopFor(block) : nullptr;
      for (const bool in_loop : {false, true}) {
        for (llvm::BasicBlock* child : llvm::reverse(children[block]))
          if (in_loop == (headed && headed->contains(child))) stack.emplace_back(Action::enter, child);
        if (headed && !in_loop) stack.emplace_back(Action::end_loop, block);
      }
    }
  }
}

// A back edge leads to the end of its loop, so every edge goes forwards.
Schedule::Edge Schedule::edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const {
  const bool goes_back = position_.at(&to) <= position_.at(&from);
  return {goes_back ? loop_end_.at(loops_.getLoopFor(&to)) : position_.at(&to), position_.at(&from)};
}

bool Schedule::leaves_divergent_loop(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const {
  for (const llvm::Loop* loop = loops_.getLoopFor(&from); loop && !loop->contains(&to); loop = loop->getParentLoop())
    if (diverges(*loop)) return true;
  return false;
}

void Schedule::plan(llvm::function_ref<bool(const llvm::BasicBlock&)> diverges) {
  for (std::size_t known = ~std::size_t{0}; known != divergent_loops_.size();) {
    known = divergent_loops_.size();
    waiting_.assign(steps_.size(), {});
    may_be_empty_.assign(steps_.size(), false);
    for (Position position = 0; position < steps_.size(); ++position) {
      Waiting others = std::move(waiting_[position]);
      std::erase_if(others, [&](const Edge& edge) { return edge.to == position; });
      if (steps_[position].ends_loop) {
        plan_loop_end(position, std::move(others));
      } else {
        find_lanes(position, others);
        plan_block(position, others, diverges(*steps_[position].block));
      }
    }
  }
}

// `others` are the lanes that wait for later steps.
void Schedule::find_lanes(Position position, const Waiting& others) {
  Step& step = steps_[position];
  const llvm::BasicBlock* parent = parent_of(*step.block);
  step.lanes_of = step.block;
  step.if_empty = nullptr;
  if (!parent || (loops_.isLoopHeader(step.block) && diverges(*loops_.getLoopFor(step.block)))) return;

  const bool some_went_elsewhere = llvm::any_of(others, [&](const Edge& edge) {
    return edge.from >= position_.at(parent) && edge.from < subtree_end_.at(parent);
  });
  if (some_went_elsewhere) {
    if (may_be_empty_[position]) step.if_empty = go_on(others, std::nullopt);
    return;
  }
  const llvm::Loop* left = outermost_loop_left(parent, step.block);
  step.lanes_of = step_of(left ? *left->getLoopPreheader() : *parent).lanes_of;
}

void Schedule::plan_block(Position position, const Waiting& others, bool branch_diverges) {
  Step& step = steps_[position];
  const llvm::BasicBlock& block = *step.block;
  const llvm::Instruction& end = *block.getTerminator();
  for (unsigned index = 0; index < end.getNumSuccessors(); ++index) {
    const llvm::BasicBlock& successor = *end.getSuccessor(index);
    const Edge taken = edge(block, successor);
    Waiting waiting = others;
    waiting.insert(taken);
    if (branch_diverges) waiting.insert(edge(block, *end.getSuccessor(1 - index)));

    for (const llvm::Loop* loop = loops_.getLoopFor(&block); loop; loop = loop->getParentLoop()) {
      const Position first = position_.at(loop->getHeader());
      const Position last = loop_end_.at(loop);
      if (waiting.begin()->to <= last &&
          llvm::any_of(waiting, [&](const Edge& edge) { return edge.from >= first && edge.to > last; }))
        divergent_loops_.insert(loop);
    }
    // Once lanes may have left a loop, the pack must come to its end even if none go round again: it is there that
    // it learns of the lanes which left on earlier turns.
    if (loops_.isLoopHeader(&block) && diverges(*loops_.getLoopFor(&block)))
      waiting.insert({loop_end_.at(loops_.getLoopFor(&block)), position - 1});

    const bool leaves = leaves_divergent_loop(block, successor);
    steps_[taken.to].lanes_meet |= leaves;
    const bool same_twice = index == 1 && branch_diverges && end.getSuccessor(0) == &successor;
    step.exits[index].joins_others =
        leaves || same_twice ||
        (!steps_[taken.to].ends_loop && llvm::any_of(others, [&](const Edge& edge) { return edge.to == taken.to; }));
    step.exits[index].next = go_on(waiting, branch_diverges ? std::nullopt : std::optional(taken.to));
  }
}

void Schedule::plan_loop_end(Position position, Waiting others) {
  const llvm::Loop& loop = *loops_.getLoopFor(steps_[position].block);
  if (!diverges(loop)) return;
  llvm::SmallVector<llvm::Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (const auto& [from, to] : exits) others.insert(edge(*from, *to));
  steps_[position].if_empty = go_on(others, std::nullopt);
}

// Sends the pack to the earliest step that lanes wait for. `sure_target` is known to have some.
const Schedule::Step* Schedule::go_on(const Waiting& waiting, std::optional<Position> sure_target) {
  const Position next = waiting.begin()->to;
  waiting_[next].insert(waiting.begin(), waiting.end());
  if (next != sure_target) may_be_empty_[next] = true;
  steps_[next].lanes_meet |= waiting.size() > 1 && std::next(waiting.begin())->to == next;
  return &steps_[next];
}

}  // namespace heddle::compiler
