#include "compiler/ir/reducible.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/passes.h"

namespace heddle::compiler {
namespace {

using Entries = llvm::SmallVector<llvm::BasicBlock*>;

// Of each outermost loop that has several.
std::vector<Entries> entries_of_irreducible_loops(llvm::Function& function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  std::vector<Entries> found;
  llvm::SmallVector<const llvm::Cycle*> unseen(cycles.toplevel_cycles());
  while (!unseen.empty()) {
    const llvm::Cycle* cycle = unseen.pop_back_val();
    if (cycle->isReducible())
      llvm::append_range(unseen, cycle->children());
    else
      found.emplace_back(cycle->entries());
  }
  return found;
}

// No value may live across blocks.
void join_entries(llvm::Function& function, const Entries& entries) {
  llvm::IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  llvm::Value* wanted = builder.CreateAlloca(builder.getInt32Ty());
  const auto new_block = [&](const char* name) {
    return llvm::BasicBlock::Create(function.getContext(), name, &function);
  };
  llvm::BasicBlock* header = new_block("header");
  for (const auto [number, entry] : llvm::enumerate(entries)) {
    const llvm::SmallSetVector<llvm::BasicBlock*, 4> sources(llvm::from_range, llvm::predecessors(entry));
    for (llvm::BasicBlock* source : sources) {
      builder.SetInsertPoint(new_block("to_header"));
      source->getTerminator()->replaceSuccessorWith(entry, builder.GetInsertBlock());
      builder.CreateStore(builder.getInt32(static_cast<std::uint32_t>(number)), wanted);
      builder.CreateBr(header);
    }
  }
  builder.SetInsertPoint(header);
  llvm::SwitchInst* choice = builder.CreateSwitch(builder.CreateLoad(builder.getInt32Ty(), wanted), entries.front());
  for (std::uint32_t number = 1; number < entries.size(); ++number)
    choice->addCase(builder.getInt32(number), entries[number]);
}

}  // namespace

void make_reducible(llvm::Function& function) {
  if (entries_of_irreducible_loops(function).empty()) return;
  run_passes(function, "reg2mem");
  for (auto loops = entries_of_irreducible_loops(function); !loops.empty();
       loops = entries_of_irreducible_loops(function))
    for (const Entries& entries : loops) join_entries(function, entries);
  run_passes(function, "mem2reg,dce,lower-switch");
}

}  // namespace heddle::compiler
