#include "compiler/footprint/analyse.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/footprint/terms.h"
#include "compiler/ir/access.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"

namespace heddle::compiler::footprint {
namespace {

using llvm::BasicBlock;
using llvm::dyn_cast;
using llvm::isa;

// Past these a kernel's footprint is unknown, or an argument's, or further stores are not taken as certain.
constexpr unsigned most_instructions = 30'000;
constexpr std::size_t most_accesses_of_an_argument = 512;
constexpr std::size_t most_sure_stores = 64;

using Blocks = llvm::SmallSetVector<const BasicBlock*, 4>;

void add_unknown(const KernelInfo& kernel, std::size_t argument, Formula& formula) {
  if (kernel.arguments[argument].reads) formula.accesses.push_back({static_cast<std::uint16_t>(argument), 0});
  if (kernel.arguments[argument].writes) formula.accesses.push_back({static_cast<std::uint16_t>(argument), 1});
}

// LLVM may fold the loads of two arguments into one load, from a place in the launch block that is chosen at run time.
bool may_load_any_address(const llvm::Instruction& instruction) {
  const auto* load = dyn_cast<llvm::LoadInst>(&instruction);
  if (!load || load->getPointerAddressSpace() != private_space || load->getType()->isFPOrFPVectorTy() ||
      load->getDataLayout().getTypeStoreSize(load->getType()) < sizeof(std::uint64_t) || block_offset(*load))
    return false;
  llvm::SmallVector<const llvm::Value*> roots;
  llvm::getUnderlyingObjects(load->getPointerOperand(), roots, nullptr, 0);
  return !llvm::all_of(roots, [](const llvm::Value* root) { return isa<llvm::AllocaInst, llvm::Constant>(root); });
}

class Analysis {
 public:
  Analysis(llvm::Function& entry, const KernelInfo& kernel, Formula& formula)
      : entry_(entry), kernel_(kernel), formula_(formula), terms_(entry, kernel, formula) {}

  // Returns false, having done nothing, if the flow is irreducible.
  bool run() {
    llvm::ReversePostOrderTraversal<const llvm::Function*> order(&entry_);
    if (llvm::containsIrreducibleCFG<const BasicBlock*>(order, terms_.loops)) return false;
    find_loop_fields();
    std::vector<llvm::SetVector<const llvm::Value*>> pointers(kernel_.arguments.size());
    for (const llvm::Instruction& instruction : llvm::instructions(entry_))
      if (const auto argument = address_loaded_by(instruction, kernel_)) pointers[*argument].insert(&instruction);
    const bool are_all_lost = llvm::any_of(llvm::instructions(entry_), may_load_any_address);
    for (std::size_t index = 0; index < pointers.size(); ++index)
      if (const auto argument = static_cast<std::uint16_t>(index);
          are_all_lost || pointers[argument].empty() || kernel_.arguments[argument].kind == ArgumentKind::image ||
          !follow(argument, pointers[argument]))
        add_unknown(kernel_, argument, formula_);

    for (const auto& [store, blocks] : stores_)
      if (formula_.sure_stores.size() < most_sure_stores) add_sure_store(store.first, blocks);
    std::ranges::sort(formula_.accesses, {},
                      [](const SymbolicAccess& symbolic) { return std::pair(symbolic.guard, symbolic); });
    formula_.accesses.erase(std::ranges::unique(formula_.accesses).begin(), formula_.accesses.end());
    return true;
  }

 private:
  // Returns false if the pointer goes where it cannot be followed.
  bool follow(std::uint16_t argument, llvm::SetVector<const llvm::Value*>& pointers) {
    std::vector<const llvm::Use*> accesses;
    for (std::size_t index = 0; index < pointers.size(); ++index) {
      if (!pointers[index]->getType()->isPointerTy()) return false;
      for (const llvm::Use& use : pointers[index]->uses()) {
        if (derives_pointer(*use.getUser()))
          pointers.insert(use.getUser());
        else if (!only_inspects(*use.getUser()))
          accesses.push_back(&use);
      }
    }
    const auto is_direct = [](const llvm::Use* use) { return direct_access(*use).has_value(); };
    if (accesses.size() > most_accesses_of_an_argument || !llvm::all_of(accesses, is_direct)) return false;
    for (const llvm::Use* use : accesses) add_access(argument, *use);
    return true;
  }

  void add_access(std::uint16_t argument, const llvm::Use& use) {
    const auto& instruction = *llvm::cast<llvm::Instruction>(use.getUser());
    const auto [access, bytes] = *direct_access(use);
    SymbolicAccess symbolic{argument, 0, terms_.guard(*instruction.getParent()), terms_.of(*use),
                            terms_.resized(terms_.of(*bytes), 64, false)};
    if (access.reads && kernel_.arguments[argument].reads) formula_.accesses.push_back(symbolic);
    if (!access.writes || !kernel_.arguments[argument].writes) return;
    symbolic.writes = 1;
    formula_.accesses.push_back(symbolic);

    llvm::SmallVector<const llvm::Value*> roots;
    llvm::getUnderlyingObjects(use, roots, nullptr, 0);
    if (access.reads || roots.size() != 1 || address_loaded_by(*roots.front(), kernel_) != argument) return;
    symbolic.guard = Term::always;
    const llvm::Loop* loop = terms_.loops.getLoopFor(instruction.getParent());
    if (const Term counter = terms_.counter(loop); !loop || counter != Term::unknown)
      stores_[{symbolic, counter}].insert(instruction.getParent());
  }

  void add_sure_store(SymbolicAccess symbolic, const Blocks& blocks) {
    const llvm::Loop* innermost = terms_.loops.getLoopFor(blocks.front());
    // An iteration that stores then also goes on to the next, unless that one's first test ends the loop.
    for (const llvm::Loop* loop = innermost; loop; loop = loop->getParentLoop())
      if (loop->getExitingBlock() != loop->getHeader() || blocks.contains(loop->getHeader())) return;

    const BasicBlock* common = blocks.front();
    for (const BasicBlock* block : blocks) common = terms_.dominators.findNearestCommonDominator(common, block);
    symbolic.guard = terms_.guard(*common);
    llvm::DenseMap<const BasicBlock*, Term> known;
    const Term escape = escape_from(entry_.getEntryBlock(), blocks, known);
    if (escape != Term::always) formula_.sure_stores.push_back({symbolic, escape, terms_.counter(innermost)});
  }

  // What holds if a work-item goes from here to its end, or to the end of an iteration around the stores, without them.
  Term escape_from(const BasicBlock& block, const Blocks& stores, llvm::DenseMap<const BasicBlock*, Term>& known) {
    if (stores.contains(&block)) return Term::never;
    if (const auto [found, is_new] = known.try_emplace(&block, Term::always); !is_new) return found->second;

    const llvm::Loop* loop = terms_.loops.getLoopFor(&block);
    const bool is_passed = loop && !loop->contains(stores.front());
    llvm::SmallVector<BasicBlock*, 4> next;
    if (is_passed)
      loop->getUniqueExitBlocks(next);
    else
      next.assign(llvm::succ_begin(const_cast<BasicBlock*>(&block)), llvm::succ_end(const_cast<BasicBlock*>(&block)));

    llvm::SmallVector<Term, 4> onward;
    for (const BasicBlock* to : next) {
      const bool leaves = loop && !is_passed && !loop->contains(to);
      onward.push_back(leaves ? Term::always : escape_from(*to, stores, known));
    }
    Term escape = next.empty() ? Term::always : Term::never;
    for (const auto [to, then] : llvm::zip(next, onward)) {
      const bool matters = !is_passed && then != Term::never && !llvm::all_equal(onward);
      escape = terms_.one_of(escape, terms_.both(matters ? terms_.edge(block, *to) : Term::always, then));
    }
    return known[&block] = escape;
  }

  void find_loop_fields() {
    llvm::SetVector<const llvm::Instruction*> slice;
    for (const llvm::Loop* loop : terms_.loops.getLoopsInPreorder()) {
      llvm::SmallVector<BasicBlock*> exiting;
      loop->getExitingBlocks(exiting);
      for (const BasicBlock* block : exiting) slice.insert(block->getTerminator());
    }
    for (std::size_t index = 0; index < slice.size(); ++index) {
      const llvm::Instruction& instruction = *slice[index];
      if (isa<llvm::LoadInst>(instruction)) {
        const Term term = terms_.of(instruction);
        if (formula_[term].op == Op::field) formula_.loop_fields.push_back(term);
        continue;
      }
      for (const llvm::Value* operand : instruction.operand_values())
        if (const auto* source = dyn_cast<llvm::Instruction>(operand); source && !source->getType()->isFPOrFPVectorTy())
          slice.insert(source);
    }
  }

  const llvm::Function& entry_;
  const KernelInfo& kernel_;
  Formula& formula_;
  Terms terms_;
  std::map<std::pair<SymbolicAccess, Term>, Blocks> stores_;  // By their address and their loop's counter.
};

}  // namespace

Formula unknown_formula(const KernelInfo& kernel) {
  Formula formula;
  for (std::size_t argument = 0; argument < kernel.arguments.size(); ++argument) add_unknown(kernel, argument, formula);
  return formula;
}

Formula analyse(llvm::Function& entry, const KernelInfo& kernel, Dump& dump) {
  if (entry.getInstructionCount() > most_instructions) return unknown_formula(kernel);
  const bool is_divisible = !kernel.prints && !kernel.uses_program_variables && !kernel.follows_addresses &&
                            llvm::none_of(*entry.getParent(), [](const llvm::Function& function) {
                              return llvm::any_of(llvm::instructions(function), reaches_other_groups);
                            });
  // A load whose result turns out unused here may still be made by the code that runs.
  for (llvm::Instruction& instruction : llvm::instructions(entry))
    if (auto* load = dyn_cast<llvm::LoadInst>(&instruction); load && !is_within_group(*load->getPointerOperand()))
      load->setVolatile(true);
  run_passes(entry, "scalarizer,instsimplify,early-cse,lower-switch,unreachableblockelim,loop-simplify");
  dump.after("simplify", *entry.getParent());
  Formula formula;
  if (!Analysis(entry, kernel, formula).run()) return unknown_formula(kernel);
  formula.is_divisible = is_divisible;
  return formula;
}

}  // namespace heddle::compiler::footprint
