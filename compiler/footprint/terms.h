// Translates a kernel's integers, pointers and branches into the terms of a formula.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <map>
#include <optional>

#include "compiler/footprint/formula.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler::footprint {

// The offset in the launch block that the instruction loads from, if it does.
std::optional<std::int64_t> block_offset(const llvm::Value& instruction);

// The argument whose address in the launch block a load overlaps, if there is one.
std::optional<std::uint16_t> address_loaded_by(const llvm::Value& instruction, const KernelInfo& kernel);

// The entry (see make_entry) has no switches, and its flow is reducible. Once the formula is full, new terms are
// unknown.
class Terms {
 public:
  Terms(llvm::Function& entry, const KernelInfo& kernel, Formula& formula)
      : dominators(entry), loops(dominators), kernel_(kernel), formula_(formula) {}

  // An integer's value, or a pointer's offset from the argument that it comes from.
  Term of(const llvm::Value& value);
  Term constant(std::int64_t value, unsigned bits = 64);
  Term resized(Term term, unsigned bits, bool is_signed);
  Term counter(const llvm::Loop* loop);  // Unknown for no loop.

  // What holds wherever the block runs; or of that, what is tested from `top` on.
  Term guard(const llvm::BasicBlock& block, const llvm::BasicBlock* top = nullptr);
  Term edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to);
  Term both(Term a, Term b);
  Term one_of(Term a, Term b);

  const llvm::DominatorTree dominators;
  const llvm::LoopInfo loops;

 private:
  Term append(const Node& node);
  Term shared(const Node& node);
  Term apply(Op op, Term a, Term b, bool is_signed = false);
  Term unique(Op op, const llvm::Instruction& place, Term a = Term::unknown, Term b = Term::unknown);
  Term either(const llvm::Instruction& place, Term if_first, Term first, Term if_second, Term second);

  Term translate(const llvm::Instruction& instruction);
  Term of_call(const llvm::CallInst& call);
  Term of_field(const llvm::Value& load, std::uint64_t index, unsigned bits);
  Term of_phi(const llvm::PHINode& phi);
  Term added_by(const llvm::GetElementPtrInst& address);
  Term step(const llvm::Value& next, const llvm::PHINode& phi, const llvm::Loop& loop);
  Term arrival(const llvm::PHINode& phi, unsigned index);

  Term condition(const llvm::Value& value, bool holds);
  Term translate_condition(const llvm::Value& value, bool holds);
  Term comparison(const llvm::ICmpInst& compare, bool holds);

  const KernelInfo& kernel_;
  Formula& formula_;
  std::map<Node, Term> shared_;
  llvm::DenseMap<const llvm::Value*, Term> values_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, Term> conditions_;
  llvm::DenseMap<const llvm::Loop*, Term> counters_;
};

}  // namespace heddle::compiler::footprint
