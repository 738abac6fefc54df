#include "compiler/vectorise/lock_step.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/rehearsal.h"
#include "compiler/vectorise/waiting.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;

// The address space that an access may reach, local if it is one of several; nothing for another instruction.
std::optional<unsigned> space_accessed_by(const Instruction& access) {
  const llvm::Value* pointer = llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access)
                                   ? access.getOperand(0)
                                   : llvm::getLoadStorePointerOperand(&access);
  if (!pointer) return std::nullopt;
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space != generic_space) return space;
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  if (llvm::any_of(objects, [](const llvm::Value* object) { return is_call_of(*object, primitive::local_memory); }))
    return local_space;
  return llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst>) ? private_space : global_space;
}

bool is_shared_and_volatile(const Instruction& access) {
  if (!access.isVolatile() || access.isAtomic()) return false;
  const std::optional<unsigned> space = space_accessed_by(access);
  return space == local_space || space == global_space;
}

bool loads_after_volatile_store(const llvm::Function& entry) {
  llvm::SetVector<const Instruction*> reached;
  for (const Instruction& instruction : llvm::instructions(entry))
    if (llvm::isa<llvm::StoreInst>(instruction) && is_shared_and_volatile(instruction)) reached.insert(&instruction);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Instruction& here = *reached[i];
    if (llvm::isa<llvm::LoadInst>(here) && is_shared_and_volatile(here)) return true;
    if (here.isTerminator())
      for (const llvm::BasicBlock* next : llvm::successors(&here)) reached.insert(&next->front());
    else if (!is_barrier(here))
      reached.insert(here.getNextNode());
  }
  return false;
}

// The barriers at the ends keep the optimiser from moving an access into other blocks, or copying it there.
void separate_accesses(llvm::BasicBlock& block) {
  const auto meet_before = [](Instruction& instruction) {
    llvm::IRBuilder<> builder(&instruction);
    meet_in_sub_group(builder);
  };
  Instruction* last = nullptr;
  for (Instruction& access : block) {
    if (space_accessed_by(access) != local_space && !is_shared_and_volatile(access)) continue;
    if (!last || !llvm::isa<llvm::LoadInst>(last) || !llvm::isa<llvm::LoadInst>(access)) meet_before(access);
    last = &access;
  }
  if (last) meet_before(*last->getNextNode());
}

}  // namespace

bool mixes_local_reads_and_writes(const llvm::Function& entry) {
  llvm::EquivalenceClasses<const Instruction*> stretches;  // A stretch begins a block, or follows a barrier.
  std::vector<const Instruction*> reading;
  std::vector<const Instruction*> writing;
  for (const llvm::BasicBlock& block : entry) {
    const Instruction* start = &block.front();
    for (const Instruction& instruction : block) {
      if (is_barrier(instruction)) start = instruction.getNextNode();
      if (space_accessed_by(instruction) != local_space) continue;
      stretches.insert(start);
      if (!llvm::isa<llvm::StoreInst>(instruction)) reading.push_back(start);
      if (!llvm::isa<llvm::LoadInst>(instruction)) writing.push_back(start);
    }
    for (const llvm::BasicBlock* next : llvm::successors(&block)) stretches.unionSets(start, &next->front());
  }
  llvm::DenseSet<const Instruction*> written;
  for (const Instruction* start : writing) written.insert(stretches.getLeaderValue(start));
  return llvm::any_of(reading,
                      [&](const Instruction* start) { return written.contains(stretches.getLeaderValue(start)); });
}

bool keep_in_lock_step(llvm::Function& entry, const KernelInfo& kernel, std::optional<Extent> local_size) {
  const bool relies_on_it = loads_after_volatile_store(entry) || (mixes_local_reads_and_writes(entry) &&
                                                                  rehearsal_finds_exchange(entry, kernel, local_size));
  if (!relies_on_it || !spinning_loops(entry, llvm::LoopInfo(llvm::DominatorTree(entry))).empty()) return false;
  llvm::for_each(entry, separate_accesses);
  return true;
}

}  // namespace heddle::compiler
