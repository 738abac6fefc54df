#include "compiler/cpu/register_order.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>

#include "compiler/ir/loops.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using Order = std::vector<Instruction*>;

// One chain after another leaves the processor less to overlap, so the gain must be clear.
constexpr double most_of_the_old_pressure = 0.7;
constexpr std::size_t most_pairs_of_accesses = 100'000;

std::uint64_t registers_of(const llvm::Value& value, const SimdHardware& hardware) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  if (!vector) return value.getType()->isFloatingPointTy() ? 1 : 0;
  const unsigned bits = vector->getScalarSizeInBits();
  if (bits == 1 && hardware.has_mask_registers) return 0;
  return divide_up(std::uint64_t{vector->getNumElements()} * (bits == 0   ? 64
                                                              : bits == 1 ? 32
                                                                          : bits),
                   hardware.register_bits);
}

bool outlives_its_block(const Instruction& instruction) {
  return llvm::any_of(instruction.users(), [&](const llvm::User* user) {
    const auto* use = llvm::cast<Instruction>(user);
    return use->getParent() != instruction.getParent() || llvm::isa<llvm::PHINode>(use) || use->isTerminator();
  });
}

// The most that the block's own values need at once.
std::uint64_t peak_pressure(const Order& order, const SimdHardware& hardware) {
  llvm::SmallPtrSet<const Instruction*, 32> live;
  std::uint64_t now = 0;
  const auto add = [&](const Instruction* value) {
    now += live.insert(value).second ? registers_of(*value, hardware) : 0;
  };
  for (const Instruction* instruction : order)
    if (outlives_its_block(*instruction)) add(instruction);
  std::uint64_t peak = now;
  for (const Instruction* instruction : llvm::reverse(order)) {
    if (live.erase(instruction)) now -= registers_of(*instruction, hardware);
    for (const llvm::Value* operand : instruction->operand_values())
      if (const auto* own = llvm::dyn_cast<Instruction>(operand); own && own->getParent() == instruction->getParent())
        add(own);
    peak = std::max(peak, now);
  }
  return peak;
}

// Effects keep their order, and everything else waits until one of them needs it.
class DepthFirst {
 public:
  DepthFirst(const Order& old, llvm::BatchAAResults& aliases) {
    for (Instruction* instruction : old) {
      unsigned depth = 0;
      for (const llvm::Value* operand : instruction->operand_values()) depth = std::max(depth, depths_.lookup(operand));
      depths_[instruction] = depth + 1;
    }
    Order loads;
    for (Instruction* instruction : old) {
      if (!instruction->mayHaveSideEffects()) {
        if (instruction->mayReadFromMemory()) loads.push_back(instruction);
        continue;
      }
      place_operands(*instruction);
      std::erase_if(loads, [&](Instruction* load) { return order_.contains(load); });
      for (Instruction* load : loads)
        if (!llvm::isa<llvm::LoadInst>(load) ||
            llvm::isModSet(aliases.getModRefInfo(instruction, llvm::MemoryLocation::get(load))))
          place(*load);
      order_.insert(instruction);
    }
    for (Instruction* instruction : old)
      if (outlives_its_block(*instruction) || instruction->use_empty()) place(*instruction);
  }

  Order take() { return {order_.begin(), order_.end()}; }

 private:
  void place_operands(Instruction& instruction) {
    llvm::SmallVector<std::pair<unsigned, unsigned>, 4> deepest_first;
    for (const llvm::Use& operand : instruction.operands())
      if (depths_.contains(operand)) deepest_first.emplace_back(depths_.at(operand), operand.getOperandNo());
    std::ranges::sort(deepest_first, std::greater());
    for (const auto& [depth, index] : deepest_first) place(*llvm::cast<Instruction>(instruction.getOperand(index)));
  }

  void place(Instruction& instruction) {
    if (order_.contains(&instruction)) return;
    place_operands(instruction);
    order_.insert(&instruction);
  }

  llvm::DenseMap<const llvm::Value*, unsigned> depths_;  // Of the instructions to be ordered.
  llvm::SetVector<Instruction*> order_;
};

bool is_too_large(const Order& order) {
  const auto count = [&](auto test) { return static_cast<std::size_t>(llvm::count_if(order, std::mem_fn(test))); };
  return count(&Instruction::mayReadFromMemory) * count(&Instruction::mayHaveSideEffects) > most_pairs_of_accesses;
}

}  // namespace

void order_for_registers(llvm::Function& function, const SimdHardware& hardware) {
  LoopAnalyses analyses(function);
  llvm::BasicAAResult basic(function.getDataLayout(), function, analyses.libraries, analyses.assumptions,
                            &analyses.dominators);
  llvm::AAResults all(analyses.libraries);
  all.addAAResult(basic);
  for (llvm::BasicBlock& block : function) {
    if (block.isEntryBlock()) continue;
    const auto body =
        llvm::make_pointer_range(llvm::make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator()));
    const Order old(body.begin(), body.end());
    const std::uint64_t pressure = peak_pressure(old, hardware);
    if (pressure <= hardware.registers || is_too_large(old)) continue;
    llvm::BatchAAResults aliases(all);
    const Order order = DepthFirst(old, aliases).take();
    assert(order.size() == old.size());
    if (static_cast<double>(peak_pressure(order, hardware)) > most_of_the_old_pressure * static_cast<double>(pressure))
      continue;
    for (Instruction* instruction : order) instruction->moveBefore(block.getTerminator()->getIterator());
  }
}

}  // namespace heddle::compiler
