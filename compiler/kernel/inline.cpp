#include "compiler/kernel/inline.h"

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/compiler.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

// Code generation takes about a second for every 20,000 scalar instructions.
constexpr double instruction_budget = 40'000;
// What must be inlined can double with each level of calls. A short program gets less than the most.
constexpr double most_instructions = 2'000'000;
constexpr double least_instruction_limit = 400'000;
constexpr double most_growth_factor = 50;
// A function that stays out of line keeps its variables on the thread's stack.
constexpr std::uint64_t stack_bytes_limit = 8192;

struct Summary {
  struct Call {
    llvm::Function* callee;
    double count;
  };
  std::vector<Call> calls;
  double own_size = 0;
  double size = 0;  // With what is inlined into it.
  bool must_inline = false;
  bool inlined = false;
};

using Summaries = llvm::MapVector<llvm::Function*, Summary>;  // Callees come before their callers.

bool uses_local_variable(const llvm::Value* operand) {
  if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(operand)) return is_local_variable(global);
  const auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
  return constant && llvm::any_of(constant->operand_values(), uses_local_variable);
}

void summarise(llvm::Function& function, Summaries& summaries) {
  if (summaries.contains(&function)) return;
  Summary summary{.own_size = static_cast<double>(function.getInstructionCount()),
                  .must_inline = variable_bytes(function) > stack_bytes_limit};
  llvm::MapVector<llvm::Function*, double> counts;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call && !call->isInlineAsm())
      ++counts[call->getCalledFunction()];
    summary.must_inline = summary.must_inline || llvm::any_of(instruction.operand_values(), uses_local_variable);
  }
  for (auto [callee, count] : counts) {
    if (callee->isDeclaration()) {
      summary.must_inline |= llvm::is_contained(primitive::all, std::string_view(callee->getName()));
      continue;
    }
    summarise(*callee, summaries);
    summary.must_inline |= summaries[callee].must_inline;
    summary.calls.push_back({callee, count});
  }
  summaries[&function] = std::move(summary);
}

// Chooses to inline what adds at most `growth_limit` instructions to the program, and gives the size of the result.
double choose(Summaries& summaries, double growth_limit) {
  double total = 0;
  for (auto& [function, summary] : summaries) {
    summary.size = summary.own_size;
    for (const auto& [callee, count] : summary.calls)
      if (summaries[callee].inlined) summary.size += count * summaries[callee].size;
    const bool cheap = function->hasOneUse() || summary.size <= growth_limit;
    summary.inlined = !function->use_empty() &&
                      (summary.must_inline || (cheap && !function->hasFnAttribute(llvm::Attribute::NoInline)));
    if (!summary.inlined) total += summary.size;
  }
  return total;
}

}  // namespace

void require_inlinable(llvm::Function& kernel) {
  Summaries summaries;
  summarise(kernel, summaries);
  double own_size = 0;
  for (const auto& [function, summary] : summaries) own_size += summary.own_size;
  const double limit = std::clamp(most_growth_factor * own_size, least_instruction_limit, most_instructions);
  if (choose(summaries, 0) > limit)
    throw Error(
        fmt::format("kernel '{}' has over {} instructions once its calls are inlined", kernel.getName().str(), limit));
}

void inline_calls(llvm::Function& entry, bool keeps_accesses) {
  llvm::Module& module = *entry.getParent();
  run_passes(module,
             keeps_accesses ? "globaldce,function(sroa,dce)" : "globaldce,function(sroa,early-cse,simplifycfg)");
  Summaries summaries;
  summarise(entry, summaries);
  for (const double limit : {instruction_budget, 4000.0, 1000.0, 250.0, 60.0, 0.0})
    if (choose(summaries, limit) <= (limit > 60 ? instruction_budget : most_instructions)) break;
  for (auto& [function, summary] : summaries) {
    function->removeFnAttr(summary.inlined ? llvm::Attribute::NoInline : llvm::Attribute::AlwaysInline);
    if (summary.inlined) function->addFnAttr(llvm::Attribute::AlwaysInline);
  }
  run_passes(module, "always-inline,globaldce");
}

}  // namespace heddle::compiler
