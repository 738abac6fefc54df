// Writes a kernel's integers as an IntervalProgram.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <map>

#include "compiler/kernel/interval_program.h"

namespace heddle::compiler {

// It follows ids, sizes, arguments and loop counters. It takes no account of the tests that lead to an instruction,
// and trusts no flag on one.
class Intervals {
 public:
  using Step = IntervalProgram::Step;
  static constexpr Step unknown{0};

  explicit Intervals(llvm::Function& entry);  // See make_entry.

  const llvm::LoopInfo& loops() const { return loops_; }
  const IntervalProgram& program() const { return program_; }

  Step of(const llvm::Value* value);
  Step turns_of(const llvm::Loop& loop);  // How often it may go round again.
  Step number(std::int64_t value);
  Step apply(IntervalProgram::Op op, std::uint8_t bits, Step a, Step b, bool is_unsigned = false);

 private:
  using enum IntervalProgram::Op;

  struct Counter {  // A loop's phi that a test keeps from passing a bound.
    Step values;
    Step stride;
  };

  struct Test {  // Of a loop's phi, or of its next value. It holds whenever the loop goes round again.
    llvm::CmpInst::Predicate predicate;
    const llvm::Value* bound;
  };

  Step step(IntervalProgram::Operation operation);
  Step translate(const llvm::Instruction& instruction, std::uint8_t bits);
  Step of_comparison(const llvm::ICmpInst& compare);
  Step of_load(const llvm::Instruction& load, std::uint8_t bits);
  std::optional<Step> of_id(const llvm::Instruction& call);
  Step of_phi(const llvm::PHINode& phi, std::uint8_t bits);
  std::optional<Step> stride_of(const llvm::PHINode& phi, const llvm::Value* next);
  std::optional<Test> test_of(const llvm::PHINode& phi, const llvm::Value* next, const llvm::Loop& loop) const;
  std::optional<Counter> as_counter(const llvm::PHINode& phi, const llvm::Loop& loop);
  bool ends_by_halving(const llvm::PHINode& phi, const llvm::Loop& loop) const;

  const llvm::Argument& block_;
  const llvm::DominatorTree dominators_;
  const llvm::LoopInfo loops_;
  IntervalProgram program_{{IntervalProgram::Operation{}}};
  std::map<std::tuple<IntervalProgram::Op, std::uint8_t, bool, Step, Step, Step, std::int64_t>, Step> shared_;
  llvm::DenseMap<const llvm::Value*, Step> values_;
};

}  // namespace heddle::compiler
