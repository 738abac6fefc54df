#include "compiler/cpu/register_order.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/VectorUtils.h>

#include <map>

#include "compiler/ir/loops.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using Order = std::vector<Instruction*>;

// One chain after another leaves the processor less to overlap, so the gain must be clear.
constexpr double most_of_the_old_traffic = 0.6;
constexpr std::uint64_t loads_for_a_store = 2;
constexpr std::uint64_t instructions_for_a_harmless_spill = 8;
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

// The loads and stores of the stack that the order needs, if the value that is next used last is spilled (Belady,
// 1966).
std::uint64_t spill_traffic(const Order& order, const SimdHardware& hardware) {
  llvm::DenseMap<const llvm::Value*, llvm::SmallVector<std::size_t, 2>> uses;  // The next is last.
  for (std::size_t place = order.size(); place-- > 0;) {
    for (const llvm::Value* operand : order[place]->operand_values())
      if (llvm::isa<Instruction>(operand) && registers_of(*operand, hardware) != 0) uses[operand].push_back(place);
    if (registers_of(*order[place], hardware) != 0 && outlives_its_block(*order[place])) {
      auto& own = uses[order[place]];
      own.insert(own.begin(), order.size());
    }
  }
  llvm::SmallVector<const llvm::Value*, 32> held;
  llvm::SmallPtrSet<const llvm::Value*, 32> stored;
  std::uint64_t busy = 0;
  std::uint64_t traffic = 0;
  const auto release = [&](const llvm::Value* value) {
    busy -= registers_of(*value, hardware);
    llvm::erase(held, value);
  };
  const auto hold = [&](const llvm::Value* value) {
    for (busy += registers_of(*value, hardware); busy > hardware.registers && !held.empty();) {
      const llvm::Value* spilled = *std::ranges::max_element(held, {}, [&](auto* each) { return uses[each].back(); });
      if (stored.insert(spilled).second) traffic += loads_for_a_store * registers_of(*spilled, hardware);
      release(spilled);
    }
    held.push_back(value);
  };
  for (const Instruction* instruction : order) {
    for (const llvm::Value* operand : instruction->operand_values()) {
      if (!uses.contains(operand)) continue;
      if (stored.contains(operand) && !llvm::is_contained(held, operand)) traffic += registers_of(*operand, hardware);
      if (!llvm::is_contained(held, operand)) hold(operand);
      uses[operand].pop_back();
      if (uses[operand].empty()) release(operand);
    }
    if (uses.contains(instruction)) hold(instruction);
  }
  return traffic;
}

// Effects keep their order, and are taken in batches. Everything else waits for the first batch that needs it.
class Batches {
 public:
  Batches(const Order& old, llvm::BatchAAResults& aliases) : old_(old) {
    for (Instruction* instruction : old) first_effect_[instruction] = old.size();
    Order effects;
    llvm::copy_if(old, std::back_inserter(effects), std::mem_fn(&Instruction::mayHaveSideEffects));
    std::size_t next_effect = effects.size();
    for (Instruction* instruction : llvm::reverse(old)) {
      std::size_t& first = first_effect_[instruction];
      if (instruction->mayHaveSideEffects()) {
        first = --next_effect;
      } else if (instruction->mayReadFromMemory()) {
        for (std::size_t effect = next_effect; effect < effects.size(); ++effect) {
          if (llvm::isa<llvm::LoadInst>(instruction) &&
              !llvm::isModSet(aliases.getModRefInfo(effects[effect], llvm::MemoryLocation::get(instruction))))
            continue;
          first = std::min(first, effect);
          due_before_[effects[effect]].push_back(instruction);
          break;
        }
      }
      for (const llvm::Value* operand : instruction->operand_values())
        if (const auto own = first_effect_.find(operand); own != first_effect_.end())
          own->second = std::min(own->second, first);
    }
  }

  // Within a batch the old order stays, but that a load or a broadcast is made just before its first use.
  Order order(std::size_t effects_in_a_batch) const {
    std::map<std::size_t, Order> batches;
    for (Instruction* instruction : old_)
      batches[first_effect_.at(instruction) / effects_in_a_batch].push_back(instruction);
    llvm::SetVector<Instruction*> order;
    for (const Order& batch : llvm::make_second_range(batches)) {
      for (Instruction* instruction : batch)
        if (!can_wait(*instruction)) place(*instruction, order);
      for (Instruction* instruction : batch) place(*instruction, order);
    }
    return {order.begin(), order.end()};
  }

 private:
  bool can_wait(const Instruction& instruction) const {
    if (instruction.mayHaveSideEffects()) return false;
    return llvm::isa<llvm::LoadInst, llvm::InsertElementInst, llvm::GetElementPtrInst>(instruction) ||
           llvm::getSplatValue(&instruction);
  }

  void place(Instruction& instruction, llvm::SetVector<Instruction*>& order) const {
    if (order.contains(&instruction)) return;
    for (llvm::Value* operand : instruction.operand_values())
      if (first_effect_.contains(operand)) place(*llvm::cast<Instruction>(operand), order);
    for (Instruction* load : due_before_.lookup(&instruction)) place(*load, order);
    order.insert(&instruction);
  }

  const Order& old_;
  llvm::DenseMap<const llvm::Value*, std::size_t> first_effect_;  // That needs it; or else a number past the last.
  llvm::DenseMap<const Instruction*, Order> due_before_;  // The loads whose memory an effect is the first to change.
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
    const std::uint64_t traffic = spill_traffic(old, hardware);
    if (traffic * instructions_for_a_harmless_spill <= old.size() || is_too_large(old)) continue;
    llvm::BatchAAResults aliases(all);
    const Batches batches(old, aliases);
    Order order;
    double to_beat = most_of_the_old_traffic * static_cast<double>(traffic);
    for (const std::size_t effects_in_a_batch : {8U, 4U, 2U, 1U}) {
      Order other = batches.order(effects_in_a_batch);
      assert(other.size() == old.size());
      const auto cost = static_cast<double>(spill_traffic(other, hardware));
      if (cost >= to_beat) continue;
      order = std::move(other);
      to_beat = most_of_the_old_traffic * cost - static_cast<double>(old.size()) / instructions_for_a_harmless_spill;
    }
    for (Instruction* instruction : order) instruction->moveBefore(block.getTerminator()->getIterator());
  }
}

}  // namespace heddle::compiler
