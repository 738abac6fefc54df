#include "compiler/cpu/jam.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/compiler.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/passes.h"
#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/memory.h"

namespace heddle::compiler {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;
using Blocks = llvm::SmallSetVector<BasicBlock*, 16>;

// What has to be done for each row, if all rows take the same path.
llvm::SetVector<Value*> done_per_row(llvm::Function& function, llvm::ArrayRef<RowStep> steps) {
  llvm::SetVector<Value*> found;
  for (const RowStep& step : steps) found.insert(function.getArg(step.parameter));
  for (Instruction& instruction : llvm::instructions(function))
    if (acts_once_per_lane(instruction) || llvm::isa<llvm::AllocaInst>(instruction)) found.insert(&instruction);
  for (std::size_t i = 0; i < found.size(); ++i) found.insert_range(found[i]->users());
  return found;
}

// The blocks from `start` up to, and without, `end`.
Blocks blocks_between(BasicBlock& start, const BasicBlock* end) {
  Blocks blocks;
  blocks.insert(&start);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    for (BasicBlock* next : llvm::successors(blocks[i]))
      if (next != end) blocks.insert(next);
  return blocks;
}

bool follows_no_effect(BasicBlock& block) {
  return llvm::none_of(llvm::inverse_depth_first(&block), [](const BasicBlock* before) {
    return llvm::any_of(*before, [](const Instruction& instruction) { return instruction.mayHaveSideEffects(); });
  });
}

// Rows that a branch may part are dealt with in one of two ways. At a *guard*, before anything has been written, they
// test that they agree, and otherwise start again one by one. Any other such branch is moved, with all that it decides,
// into a function that each row calls in turn.
class Jam {
 public:
  Jam(llvm::Function& item, llvm::ArrayRef<RowStep> steps, unsigned rows, bool may_restart)
      : item_(item), steps_(steps), rows_(rows), may_restart_(may_restart) {
    llvm::ValueToValueMapTy copies;
    jammed_ = llvm::CloneFunction(&item, copies);
    jammed_->setLinkage(llvm::GlobalValue::InternalLinkage);
  }

  llvm::Function* build() {
    const bool is_possible = resolve_branches();
    if (is_possible) {
      repeat_for_rows();
      test_guards();
      inline_calls();
      run_passes(*jammed_, "sroa,early-cse,simplifycfg,adce");
      canonicalise(*jammed_);
    } else {
      jammed_->eraseFromParent();
    }
    for (llvm::Function* function : outlined_) function->dropAllReferences();
    for (llvm::Function* function : outlined_) function->eraseFromParent();
    return is_possible ? jammed_ : nullptr;
  }

 private:
  llvm::BranchInst* next_parting_branch() {
    per_row_ = done_per_row(*jammed_, steps_);
    for (BasicBlock* block : llvm::ReversePostOrderTraversal(jammed_))
      if (auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator()))
        if (per_row_.contains(branch) && !guards_.contains(branch)) return branch;
    return nullptr;
  }

  bool resolve_branches() {
    while (llvm::BranchInst* branch = next_parting_branch()) {
      BasicBlock& block = *branch->getParent();
      const llvm::DominatorTree dominators(*jammed_);
      const llvm::LoopInfo loops(dominators);
      const BasicBlock* join = llvm::PostDominatorTree(*jammed_).getNode(&block)->getIDom()->getBlock();
      const llvm::Loop* loop = loops.getLoopFor(&block);
      if (!join || (loop && !loop->contains(join))) return false;
      const auto loads = [](const BasicBlock* inside) {
        return llvm::any_of(*inside, [](const Instruction& instruction) { return instruction.mayReadFromMemory(); });
      };
      if (may_restart_ && !loop && follows_no_effect(block) &&
          llvm::any_of(llvm::drop_begin(blocks_between(block, join)), loads))
        guards_.insert(branch);
      else if (!outline(blocks_between(*block.splitBasicBlock(branch), join)))
        return false;
    }
    return true;
  }

  bool outline(const Blocks& blocks) {
    llvm::Function* function =
        llvm::CodeExtractor(blocks.getArrayRef()).extractCodeRegion(llvm::CodeExtractorAnalysisCache(*jammed_));
    if (function) outlined_.insert(function);
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(*jammed_)))
      if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
    return function != nullptr;
  }

  Value* argument_for(llvm::IRBuilder<>& builder, const RowStep& step, Value* row) const {
    Value* first = jammed_->getArg(step.parameter);
    Value* gain = builder.CreateNUWMul(row, builder.getInt64(step.step));
    return first->getType()->isPointerTy() ? builder.CreatePtrAdd(first, gain)
                                           : builder.CreateAdd(first, gain, "", /*HasNUW=*/true, /*HasNSW=*/true);
  }

  void repeat_for_rows() {
    copies_.resize(rows_);
    for (Value* value : per_row_) {
      auto* instruction = llvm::dyn_cast<Instruction>(value);
      if (!instruction || instruction->isTerminator()) continue;
      for (unsigned row = rows_ - 1; row > 0; --row) {
        Instruction* copy = instruction->clone();
        copy->insertAfter(instruction);
        copies_[row][instruction] = copy;
      }
    }
    llvm::IRBuilder<> builder(&jammed_->getEntryBlock(), jammed_->getEntryBlock().begin());
    for (unsigned row = 1; row < rows_; ++row) {
      const auto instructions = llvm::to_vector(llvm::make_second_range(copies_[row]));
      for (const RowStep& step : steps_)
        copies_[row][jammed_->getArg(step.parameter)] = argument_for(builder, step, builder.getInt64(row));
      for (Value* copy : instructions)
        for (llvm::Use& operand : llvm::cast<Instruction>(copy)->operands())
          operand.set(copies_[row].lookup_or(operand.get(), operand.get()));
    }
  }

  void test_guards() {
    if (guards_.empty()) return;
    BasicBlock* apart = BasicBlock::Create(jammed_->getContext(), "apart", jammed_);
    Instruction* end = llvm::ReturnInst::Create(jammed_->getContext(), apart);
    llvm::IRBuilder<> builder(end);
    const auto [body, row] = llvm::SplitBlockAndInsertSimpleForLoop(builder.getInt64(rows_), end->getIterator());
    builder.SetInsertPoint(body);
    llvm::SmallVector<Value*> arguments(llvm::make_pointer_range(jammed_->args()));
    for (const RowStep& step : steps_) arguments[step.parameter] = argument_for(builder, step, row);
    builder.CreateCall(&item_, arguments);

    for (llvm::BranchInst* guard : guards_) {
      BasicBlock* before = guard->getParent();
      BasicBlock* together = before->splitBasicBlock(guard);
      before->getTerminator()->eraseFromParent();
      builder.SetInsertPoint(before);
      Value* differ = builder.getFalse();
      for (const auto& copies : llvm::drop_begin(copies_))
        differ = builder.CreateOr(builder.CreateXor(guard->getCondition(), copies.at(guard->getCondition())), differ);
      builder.CreateCondBr(differ, apart, together);
    }
  }

  void inline_calls() {
    std::vector<llvm::CallInst*> calls;
    for (Instruction& instruction : llvm::instructions(*jammed_))
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
        if (call->getCalledFunction() == &item_ || outlined_.contains(call->getCalledFunction())) calls.push_back(call);
    for (llvm::CallInst* call : calls) {
      llvm::InlineFunctionInfo info;
      if (!llvm::InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false).isSuccess())
        throw Error("internal error: a branch could not be put back among its rows");
    }
    if (!calls.empty()) inline_calls();  // One outlined branch may lie inside another.
  }

  llvm::Function& item_;
  const llvm::ArrayRef<RowStep> steps_;
  const unsigned rows_;
  const bool may_restart_;
  llvm::Function* jammed_;
  llvm::SetVector<Value*> per_row_;
  llvm::SetVector<llvm::BranchInst*> guards_;
  llvm::SetVector<llvm::Function*> outlined_;
  std::vector<llvm::DenseMap<Value*, Value*>> copies_;  // By row; the first has the originals.
};

}  // namespace

SharedLoads loads_shared_by_rows(llvm::Function& item, llvm::ArrayRef<RowStep> steps) {
  constexpr double fewest_loads = 8;
  const llvm::SetVector<Value*> per_row = done_per_row(item, steps);
  const Divergence divergence(item);
  double shared = 0;
  double scattered = 0;
  double all = 0;
  for (Instruction& load : llvm::instructions(item)) {
    if (!llvm::isa<llvm::LoadInst>(load) || divergence.shape(&load).is_uniform()) continue;
    const double weight = assumed_runs(*load.getParent(), divergence.schedule().loops());
    all += weight;
    if (per_row.contains(&load)) continue;
    shared += weight;
    scattered += is_block_access(load, divergence.shape(load.getOperand(0))) ? 0 : weight;
  }
  if (shared < fewest_loads || 3 * shared < all) return SharedLoads::few;
  return 2 * scattered > shared ? SharedLoads::scattered : SharedLoads::blocks;
}

bool waits_on_latency(llvm::Function& item) {
  constexpr unsigned long_chain = 24;
  const llvm::DominatorTree dominators(item);
  const llvm::LoopInfo loops(dominators);
  llvm::DenseMap<const Value*, unsigned> chains;
  for (const BasicBlock* block : llvm::ReversePostOrderTraversal(&item)) {
    for (const Instruction& instruction : *block) {
      if (!instruction.getType()->isFloatingPointTy()) continue;
      if (llvm::isa<llvm::PHINode>(instruction) && loops.isLoopHeader(block)) return true;
      unsigned longest = 0;
      for (const Value* operand : instruction.operand_values()) longest = std::max(longest, chains.lookup(operand));
      if (longest + 1 >= long_chain) return true;
      chains[&instruction] = longest + 1;
    }
  }
  return false;
}

llvm::Function* jam_rows(llvm::Function& item, llvm::ArrayRef<RowStep> steps, unsigned rows, bool may_restart) {
  return Jam(item, steps, rows, may_restart).build();
}

}  // namespace heddle::compiler
