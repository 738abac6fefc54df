// The order in which a pack runs a function's blocks, when its lanes may want different ones.
//
// This is partial linearisation (Moll and Hack, PLDI 2018). Blocks are put in an order in which loops, and what a block
// dominates, are contiguous. Lanes that leave by an edge wait on it, and the pack goes on to the earliest block that
// lanes may be waiting for. So a uniform branch stays a branch, and a divergent one falls through both sides.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <array>
#include <optional>
#include <set>
#include <vector>

namespace heddle::compiler {

// Gives the function what a Schedule needs: one return, two-way branches, and natural loops with a preheader, one
// latch and their own exit blocks, whose phis carry every value that leaves the loop.
void canonicalise(llvm::Function& function);

class Schedule {
 public:
  struct Step;

  struct Exit {                  // How lanes leave by one successor of a block.
    const Step* next = nullptr;  // Where the pack goes after that.
    bool joins_others = false;   // Other lanes may be waiting for the same successor.
  };

  // A block, which is run only with at least one lane; or the end of a loop, where the pack decides to go round again.
  struct Step {
    llvm::BasicBlock* block = nullptr;  // For the end of a loop, its header.
    bool ends_loop = false;
    // The block has the same lanes as this one. If that is the block itself, they are those that waited for it.
    llvm::BasicBlock* lanes_of = nullptr;
    // Where the pack goes if no lane waits for the block or for another turn of the loop; null if some always do.
    const Step* if_empty = nullptr;
    // Its lanes may have come by different edges, or left a loop on different turns.
    bool lanes_meet = false;
    std::array<Exit, 2> exits;
  };

  explicit Schedule(llvm::Function& function);

  // Plans the steps, given the blocks whose branch may split a pack. That set must only grow from call to call.
  void plan(llvm::function_ref<bool(const llvm::BasicBlock&)> diverges);

  const std::vector<Step>& steps() const { return steps_; }
  const Step& step_of(const llvm::BasicBlock& block) const { return steps_[position_.at(&block)]; }
  const llvm::LoopInfo& loops() const { return loops_; }
  // Whether some lanes may stay in the loop after others have left.
  bool diverges(const llvm::Loop& loop) const { return divergent_loops_.contains(&loop); }

 private:
  using Position = unsigned;
  struct Edge {
    Position to;
    Position from;
    auto operator<=>(const Edge&) const = default;
  };
  using Waiting = std::set<Edge>;  // The edges on which lanes may be waiting, earliest target first.

  const llvm::Loop* outermost_loop_left(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const;
  llvm::BasicBlock* parent_of(const llvm::BasicBlock& block) const;
  void order_blocks();
  Edge edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const;
  bool leaves_divergent_loop(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const;
  void find_lanes(Position position, const Waiting& others);
  void plan_block(Position position, const Waiting& others, bool diverges);
  void plan_loop_end(Position position, Waiting others);
  const Step* go_on(const Waiting& waiting, std::optional<Position> sure_target);

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<Step> steps_;
  llvm::DenseMap<const llvm::BasicBlock*, Position> position_;
  llvm::DenseMap<const llvm::BasicBlock*, Position> subtree_end_;
  llvm::DenseMap<const llvm::Loop*, Position> loop_end_;
  llvm::SmallPtrSet<const llvm::Loop*, 8> divergent_loops_;
  std::vector<Waiting> waiting_;  // On arrival at each step.
  std::vector<bool> may_be_empty_;
};

}  // namespace heddle::compiler
