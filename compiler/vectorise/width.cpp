#include "compiler/vectorise/width.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

#include <cmath>

#include "compiler/ir/address_space.h"
#include "compiler/ir/loops.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/memory.h"
#include "compiler/vectorise/operations.h"
#include "compiler/vectorise/waiting.h"

namespace heddle::compiler {
namespace {

// The estimate is rough: packs that it does not make this many times quicker are raced against scalar code.
constexpr double clear_gain = 3;
// Code of several registers a value takes that much longer to compile; so much code has parallel work enough.
constexpr unsigned most_instructions_for_wide_packs = 1500;
// Wider packs leave too many lanes idle at the ends of rows.
constexpr unsigned most_lanes_at_first = 32;

struct Cost {  // Roughly in cycles, for one register's worth of work-items.
  double scalar = 0;
  double packed = 0;
};

Cost cost_of(const llvm::Instruction& instruction, const Divergence& divergence, const SimdHardware& hardware,
             bool in_loop) {
  const double lanes = hardware.word_lanes();
  if (llvm::isa<llvm::PHINode, llvm::GetElementPtrInst, llvm::ExtractElementInst, llvm::InsertElementInst>(instruction))
    return {};
  if (divergence.shape(&instruction).is_uniform()) return {lanes / 3, 1.0 / 3};
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  // One thread runs the group, so alone it is a plain update. A pack spills its lanes, and loops over them.
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
      update && update->getPointerAddressSpace() == local_space && update->isFloatingPointOperation())
    return {lanes, lanes * 7};
  if (acts_once_per_lane(instruction) || (call && !has_vector_form(*call, hardware))) return {lanes * 2, lanes * 3};
  if (call && !call->getIntrinsicID()) return {lanes * 10, 20};
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  if (!address) return {lanes / 3, 0.5};

  const auto elements = static_cast<double>(component_types(llvm::getLoadStoreType(&instruction)).size());
  if (divergence.shape(address).is_uniform()) return {lanes, 3};
  // An item that loops alone over what lies beside its neighbours' data uses a fraction of each cache line.
  if (is_block_access(instruction, divergence.shape(address)))
    return {lanes * (in_loop && llvm::getLoadStoreAddressSpace(&instruction) == global_space ? 4 : 0.5),
            std::min(elements * elements, 16.0)};
  const double words =
      std::ceil(static_cast<double>(llvm::getLoadStoreType(&instruction)->getPrimitiveSizeInBits()) / 32);
  return {lanes * 0.5 * std::max(1.0, elements / std::max(words, 1.0)),
          lanes * (divergence.shape(address).is_strided() ? 1 : 2) + std::min(elements, words) * words};
}

Cost cost_of(const llvm::Function& function, const Divergence& divergence, const SimdHardware& hardware) {
  const Schedule& schedule = divergence.schedule();
  Cost total;
  for (const llvm::BasicBlock& block : function) {
    const llvm::Loop* loop = schedule.loops().getLoopFor(&block);
    const double weight = assumed_runs(block, schedule.loops());
    const double idleness = loop && schedule.diverges(*loop) ? 1.5 : 1;
    for (const llvm::Instruction& instruction : block) {
      const Cost cost = cost_of(instruction, divergence, hardware, loop != nullptr);
      total.scalar += weight * cost.scalar;
      total.packed += weight * idleness * cost.packed;
    }
  }
  return total;
}

// As in a sorting network or a butterfly, where a stride holds only in packs that are narrower than the step.
bool has_strides_that_vary(const llvm::Function& function, const Divergence& divergence) {
  return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
    if (!instruction.isBitwiseLogicOp() || !divergence.shape(&instruction).checked) return false;
    const Derivation derivation = divergence.derivation(instruction);
    return (derivation.rule == StrideRule::set_bits || derivation.rule == StrideRule::clear_bits) &&
           !llvm::isa<llvm::Constant>(instruction.getOperand(1 - derivation.operand));
  });
}

// The registers that a pack of one register's width keeps busy in a loop, at its worst point.
double register_pressure(const llvm::Loop& loop, const Divergence& divergence) {
  const auto registers = [&](const llvm::Value* value) {
    if (!divergence.shape(value).is_varying() && !llvm::isa<llvm::PHINode>(value)) return 0.0;
    if (divergence.shape(value).is_uniform()) return 0.0;
    double count = 0;
    for (const llvm::Type* type : component_types(value->getType()))
      count += type->isPointerTy() ? 2 : type->getScalarSizeInBits() / 32.0;
    return count;
  };
  llvm::SmallPtrSet<const llvm::Value*, 16> throughout;
  for (const llvm::BasicBlock* block : loop.blocks())
    for (const llvm::Instruction& instruction : *block)
      for (const llvm::Value* operand : instruction.operand_values())
        if (const auto* defined = llvm::dyn_cast<llvm::Instruction>(operand))
          if (!loop.contains(defined) && !llvm::isa<llvm::PHINode>(instruction)) throughout.insert(operand);
  for (const llvm::PHINode& phi : loop.getHeader()->phis()) throughout.insert(&phi);
  double steady = 0;
  // What the loop does not change can stay in memory, as an operand.
  for (const llvm::Value* value : throughout)
    steady += registers(value) * (loop.contains(llvm::cast<llvm::Instruction>(value)) ? 1 : 0.25);

  double peak = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    llvm::SmallPtrSet<const llvm::Value*, 16> live;
    double now = 0;
    for (const llvm::Instruction& instruction : llvm::reverse(*block)) {
      if (live.erase(&instruction)) now -= registers(&instruction);
      if (llvm::isa<llvm::PHINode>(instruction)) continue;
      for (const llvm::Value* operand : instruction.operand_values())
        if (!throughout.contains(operand) && live.insert(operand).second) now += registers(operand);
      peak = std::max(peak, now);
    }
  }
  return steady + peak;
}

// Whether the code is mostly one long chain, which the processor can overlap only with that of other work-items.
bool is_a_long_chain(const Divergence& divergence, unsigned depth) {
  constexpr unsigned long_chain = 48;  // In cycles.
  constexpr unsigned operations_in_a_cycle = 3;
  llvm::DenseMap<const llvm::Value*, unsigned> ready_at;
  unsigned longest = 0;
  unsigned operations = 0;
  for (const Schedule::Step& step : divergence.schedule().steps()) {
    if (step.ends_loop || divergence.schedule().loops().getLoopDepth(step.block) != depth) continue;
    for (const llvm::Instruction& instruction : *step.block) {
      if (!divergence.shape(&instruction).is_varying()) continue;
      unsigned start = 0;
      for (const llvm::Value* operand : instruction.operand_values()) start = std::max(start, ready_at.lookup(operand));
      const bool is_free =
          llvm::isa<llvm::PHINode, llvm::BitCastInst, llvm::FreezeInst, llvm::ExtractElementInst>(instruction);
      const bool is_slow = instruction.getType()->isFloatingPointTy() && !llvm::isa<llvm::SelectInst>(instruction);
      operations += is_free ? 0 : 1;
      longest = std::max(longest, ready_at[&instruction] = start + (is_free ? 0 : is_slow ? 4 : 1));
    }
  }
  return longest >= long_chain && longest * operations_in_a_cycle >= operations * 3 / 2;
}

// Then a narrow pack would spend much of its time on its ids and tests, and a wide one is quick to compile.
bool is_brief_and_dense(const llvm::Function& function, const Divergence& divergence) {
  constexpr unsigned most_instructions = 100;
  return function.getInstructionCount() <= most_instructions &&
         llvm::all_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
           const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
           if (!address || divergence.shape(address).is_uniform()) return !instruction.mayHaveSideEffects() || address;
           const Shape shape = divergence.shape(address);
           return is_block_access(instruction, shape) && !shape.checked && std::abs(shape.stride) <= 8;
         });
}

}  // namespace

Widths choose_widths(llvm::Function& function, const SimdHardware& hardware, bool always_vectorise, bool is_hot) {
  const Divergence divergence(function);
  const llvm::LoopInfo& loops = divergence.schedule().loops();
  // A lane that spins until another acts would wait for ever, since that one is masked off in the same pack.
  if (may_wait_for_other_items(function, loops)) return {{1}, "a loop may wait for other work-items"};

  const unsigned one_register = hardware.word_lanes();
  const Cost cost = cost_of(function, divergence, hardware);
  if (!always_vectorise && cost.packed >= cost.scalar)
    return {{1, one_register, 4}, "scattered accesses and calls outweigh the arithmetic"};

  // Scattered accesses gain nothing from a pack of several registers, and make much code.
  const bool is_close = cost.packed * clear_gain > cost.scalar;
  Widths widths{{one_register}, is_close ? "accesses are scattered" : "the kernel is large"};
  double pressure = 1;
  const auto all_loops = loops.getLoopsInPreorder();
  const auto depths = llvm::map_range(all_loops, [](const llvm::Loop* loop) { return loop->getLoopDepth(); });
  const unsigned deepest = loops.empty() ? 0 : *llvm::max_element(depths);
  for (const llvm::Loop* loop : all_loops)
    if (loop->getLoopDepth() == deepest) pressure = std::max(pressure, register_pressure(*loop, divergence));
  if (!is_close && has_strides_that_vary(function, divergence)) {
    widths.reason = "its strides depend on a mask";
  } else if (!is_close && function.getInstructionCount() <= most_instructions_for_wide_packs) {
    // Each turn of a loop waits for the one before, so more work-items in flight hide that latency.
    const unsigned fitting = llvm::bit_floor(std::clamp(static_cast<unsigned>(hardware.registers / pressure), 1U, 4U));
    const unsigned for_a_chain = std::min(one_register * (is_hot ? 4 : 2), most_lanes_at_first);
    if (one_register * fitting < for_a_chain && pressure <= hardware.registers && is_a_long_chain(divergence, deepest))
      widths = {{for_a_chain}, "it is one long chain"};
    else if (!loops.empty())
      widths = {{one_register * fitting}, "as many as the registers hold"};
    else if (is_a_long_chain(divergence, 0))
      widths = {{for_a_chain, for_a_chain / 2}, "it is one long chain"};
    else if (is_brief_and_dense(function, divergence))
      widths = {{std::min(one_register * 4, most_lanes_at_first), one_register}, "the kernel is brief"};
    else
      widths = {{one_register, one_register * 2}, "the kernel has no loop"};
  }
  widths.fitting = hardware.registers / pressure;
  const unsigned first = widths.lanes.front();
  if (is_close) widths.lanes.push_back(1);
  if (!loops.empty() && first < max_lanes) widths.lanes.push_back(is_close ? first * 4 : first * 2);
  if (!loops.empty() && first > 4) widths.lanes.push_back(first / 2);
  return widths;
}

void allow_for_vector_types(const llvm::Function& original, const SimdHardware& hardware, Widths& widths) {
  if (widths.lanes.front() == 1) return;
  unsigned operations = 0;
  std::uint64_t bits = 0;  // That they keep busy.
  bool has_vectors = false;
  unsigned chains = 0;
  llvm::DenseMap<const llvm::Value*, unsigned> depths;
  unsigned longest = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(original)) {
    const llvm::Type* type = instruction.getType();
    has_vectors |= type->isVectorTy();
    chains += type->isVectorTy() && llvm::isa<llvm::PHINode>(instruction) ? 1 : 0;
    const bool computes = llvm::isa<llvm::BinaryOperator, llvm::IntrinsicInst>(instruction);
    if (!computes || !(type->isVectorTy() || type->isFloatingPointTy())) continue;
    ++operations;
    unsigned before = 0;
    for (const llvm::Value* operand : instruction.operand_values()) before = std::max(before, depths.lookup(operand));
    if (type->isVectorTy()) longest = std::max(longest, depths[&instruction] = before + 1);
    bits += std::min<std::uint64_t>(type->getPrimitiveSizeInBits(), hardware.register_bits);
  }
  // A loop with few accumulators, or code that is mostly one chain.
  const bool waits_on_latency = (chains > 0 && chains < 4) || (longest >= 32 && 4 * longest > operations);
  if (!waits_on_latency && 2 * bits > std::uint64_t{operations} * hardware.register_bits)
    widths = {{1, hardware.word_lanes()}, "its vector types fill the registers"};
  else if (has_vectors && !llvm::is_contained(widths.lanes, 1U))
    widths.lanes.push_back(1);
}

}  // namespace heddle::compiler
