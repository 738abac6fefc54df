#include "compiler/kernel/bound_work.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/kernel/intervals.h"

namespace heddle::compiler {
namespace {

// A built-in's slow path takes at most about this many, as does a function of the host.
constexpr std::int64_t slow_path_instructions = 200;

// Of one run of a loop's body, or of the function's if `loop` is null.
Intervals::Step most_instructions_in(const llvm::Loop* loop, const llvm::Function& entry, Intervals& intervals) {
  using enum IntervalProgram::Op;
  std::int64_t own = 0;
  Intervals::Step others = intervals.number(0);
  const auto add_other = [&](Intervals::Step amount) { others = intervals.apply(add, 64, others, amount); };
  const auto add_block = [&](const llvm::BasicBlock& block) {
    if (intervals.loops().getLoopFor(&block) != loop) return;
    for (const llvm::Instruction& instruction : block) {
      ++own;
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (const auto* copy = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction))
        add_other(intervals.of(copy->getLength()));
      else if (call && call->getCalledFunction()->hasFnAttribute(llvm::Attribute::NoInline))
        own += slow_path_instructions;
      else if (call && !call->getCalledFunction()->isDeclaration())
        add_other(Intervals::unknown);
    }
  };
  if (loop)
    llvm::for_each(llvm::make_pointee_range(loop->blocks()), add_block);
  else
    llvm::for_each(entry, add_block);
  for (const llvm::Loop* inner : loop ? loop->getSubLoops() : intervals.loops().getTopLevelLoops()) {
    const Intervals::Step body = most_instructions_in(inner, entry, intervals);
    const Intervals::Step again = intervals.turns_of(*inner);
    add_other(body);
    add_other(intervals.apply(multiply, 64, again, body));
  }
  return others == intervals.number(0) ? intervals.number(own)
                                       : intervals.apply(add, 64, others, intervals.number(own));
}

}  // namespace

IntervalProgram bound_work(llvm::Function& entry) {
  Intervals intervals(entry);
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&entry);
  const Intervals::Step total = llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, intervals.loops())
                                    ? Intervals::unknown
                                    : most_instructions_in(nullptr, entry, intervals);
  IntervalProgram program = intervals.program();
  program.drop_unused(total);
  return program;
}

}  // namespace heddle::compiler
