#include "compiler/vectorise/rehearsal.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

using llvm::BasicBlock;
using llvm::ConstantInt;
using llvm::Instruction;

// These keep a rehearsal far shorter than compiling. A tree that drops its barriers does so after a few levels.
constexpr unsigned most_rehearsed_instructions = 4096;
constexpr unsigned most_turns_with_barriers = 8;
constexpr unsigned most_turns_without = 3;

// Integer arguments are large, and local arguments far apart, so that neither makes separate arrays overlap.
constexpr std::uint64_t made_up_integer = 1024;
constexpr unsigned local_argument_shift = 24;

// The lanes that have used each byte of local memory, in each stretch between barriers.
class ByteUses {
 public:
  // Gives whether two lanes have now exchanged data.
  bool add(const Instruction& access, unsigned barriers, std::uint64_t address, std::uint64_t bytes, unsigned lane) {
    for (std::uint64_t byte = address; byte != address + bytes; ++byte) {
      Lanes& lanes = uses_[{barriers, byte}];
      (access.isAtomic()                    ? lanes.atomic
       : llvm::isa<llvm::StoreInst>(access) ? lanes.storing
                                            : lanes.loading) |= 1U << lane;
      if (differ(lanes.storing, lanes.loading | lanes.atomic) || differ(lanes.atomic, lanes.loading)) return true;
    }
    return false;
  }

 private:
  struct Lanes {
    std::uint32_t loading = 0;
    std::uint32_t storing = 0;
    std::uint32_t atomic = 0;
  };

  static bool differ(std::uint32_t a, std::uint32_t b) { return a != 0 && b != 0 && std::popcount(a | b) > 1; }

  llvm::DenseMap<std::pair<unsigned, std::uint64_t>, Lanes> uses_;
};

class Rehearsal {
 public:
  Rehearsal(llvm::Function& entry, const KernelInfo& kernel, const Extent& local_size)
      : entry_(entry),
        kernel_(kernel),
        local_size_(local_size),
        data_(entry.getDataLayout()),
        post_dominators_(entry),
        loops_(llvm::DominatorTree(entry)) {}

  bool finds_exchange_by(unsigned lane) {
    lane_ = lane;
    barriers_ = 0;
    values_.clear();
    unsigned instructions = 0;
    for (BasicBlock *before = nullptr, *block = &entry_.getEntryBlock();
         block && instructions < most_rehearsed_instructions; before = std::exchange(block, successor_of(*block))) {
      enter(*block, before);
      for (Instruction& instruction : llvm::make_range(block->getFirstNonPHIIt(), block->end())) {
        ++instructions;
        if (is_barrier(instruction)) ++barriers_;
        if (exchanges(instruction)) return true;
        if (instruction.getType()->isIntOrPtrTy()) values_[&instruction] = evaluate(instruction);
      }
    }
    return false;
  }

 private:
  struct LoopState {
    unsigned turns = 0;
    unsigned barriers_before = 0;
  };

  // Null if it is unknown. A pointer is known only if it is into local memory, as an offset.
  ConstantInt* value_of(llvm::Value* value) const {
    auto* constant = llvm::dyn_cast<ConstantInt>(value);
    return constant ? constant : values_.lookup(value);
  }

  ConstantInt* number(const Instruction& like, std::uint64_t value) const {
    const unsigned bits = like.getType()->isPointerTy() ? 64 : like.getType()->getIntegerBitWidth();
    return ConstantInt::get(like.getContext(), llvm::APInt(64, value).zextOrTrunc(bits));
  }

  void enter(BasicBlock& block, const BasicBlock* before) {
    llvm::SmallVector<std::pair<llvm::Value*, ConstantInt*>> incoming;
    for (llvm::PHINode& phi : block.phis()) incoming.emplace_back(&phi, value_of(phi.getIncomingValueForBlock(before)));
    for (const auto& [phi, value] : incoming) values_[phi] = value;
    if (!loops_.isLoopHeader(&block)) return;
    const llvm::Loop* loop = loops_.getLoopFor(&block);
    if (loop->contains(before))
      ++states_[loop].turns;
    else
      states_[loop] = {0, barriers_};
  }

  // Where data decides, it goes into the code that could be skipped.
  BasicBlock* successor_of(BasicBlock& block) {
    Instruction& end = *block.getTerminator();
    if (end.getNumSuccessors() < 2) return block.getSingleSuccessor();
    if (BasicBlock* exit = due_exit(block)) return exit;
    ConstantInt* condition = value_of(end.getOperand(0));
    auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&end);
    if (condition)
      return choice ? choice->findCaseValue(condition)->getCaseSuccessor() : end.getSuccessor(condition->isZero());
    return end.getSuccessor(post_dominators_.dominates(end.getSuccessor(0), &block) ? 1 : 0);
  }

  // The way from this block out of a loop that has had its turns.
  BasicBlock* due_exit(BasicBlock& block) const {
    const llvm::Loop* loop = loops_.getLoopFor(&block);
    if (!loop) return nullptr;
    const LoopState state = states_.lookup(loop);
    if (state.turns < (barriers_ > state.barriers_before ? most_turns_with_barriers : most_turns_without))
      return nullptr;
    for (BasicBlock* next : llvm::successors(&block))
      if (!loop->contains(next)) return next;
    return nullptr;
  }

  bool exchanges(Instruction& instruction) {
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction))
      return false;
    const bool is_store = llvm::isa<llvm::StoreInst>(instruction);
    const ConstantInt* address = value_of(instruction.getOperand(is_store ? 1 : 0));
    if (!address) return false;
    const llvm::Value* moved =
        llvm::isa<llvm::LoadInst>(instruction) ? &instruction : instruction.getOperand(is_store ? 0 : 1);
    return uses_.add(instruction, barriers_, address->getZExtValue(), data_.getTypeStoreSize(moved->getType()), lane_);
  }

  ConstantInt* evaluate(Instruction& instruction) const {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) return argument_in(*load);
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) return offset_of(*address);
    if (llvm::isa<llvm::AddrSpaceCastInst, llvm::FreezeInst>(instruction)) return value_of(instruction.getOperand(0));
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call && !call->getIntrinsicID()) return answer_to(*call);
    if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst, llvm::SelectInst, llvm::TruncInst, llvm::ZExtInst,
                   llvm::SExtInst, llvm::IntrinsicInst>(instruction))
      return nullptr;
    llvm::SmallVector<llvm::Constant*, 4> operands;
    for (llvm::Value* operand : instruction.operand_values()) {
      operands.push_back(llvm::isa<llvm::Function>(operand) ? llvm::cast<llvm::Constant>(operand) : value_of(operand));
      if (!operands.back()) return nullptr;
    }
    return llvm::dyn_cast_if_present<ConstantInt>(llvm::ConstantFoldInstOperands(&instruction, operands, data_));
  }

  ConstantInt* offset_of(llvm::GetElementPtrInst& address) const {
    const ConstantInt* base = value_of(address.getPointerOperand());
    if (!base) return nullptr;
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> terms;
    llvm::APInt offset(64, 0);
    if (!address.collectOffset(data_, 64, terms, offset)) return nullptr;
    for (const auto& [index, scale] : terms) {
      const ConstantInt* known = value_of(index);
      if (!known) return nullptr;
      offset += scale * known->getValue().sextOrTrunc(64);
    }
    return ConstantInt::get(address.getContext(), base->getValue() + offset);
  }

  ConstantInt* argument_in(llvm::LoadInst& load) const {
    const std::optional<std::int64_t> place = load.getPointerOperand()->getPointerOffsetFrom(entry_.getArg(0), data_);
    if (!place || !load.getType()->isIntegerTy()) return nullptr;
    const auto offset = static_cast<std::uint64_t>(*place);
    const auto dimension_in = [&](std::size_t extent) { return (offset - extent) / sizeof(std::uint64_t); };
    if (const std::uint64_t d = dimension_in(offsetof(LaunchHeader, local_size)); d < 3)
      return number(load, local_size_[d]);
    if (dimension_in(offsetof(LaunchHeader, global_offset)) < 3) return number(load, 0);
    const bool is_local = llvm::any_of(kernel_.arguments, [&](const ArgumentInfo& argument) {
      return argument.offset == offset && argument.kind == ArgumentKind::local_pointer;
    });
    return number(load, is_local ? offset << local_argument_shift : made_up_integer);
  }

  ConstantInt* answer_to(llvm::CallInst& call) const {
    const auto asks = [&](std::string_view name) { return is_call_of(call, name); };
    const auto dimension = [&] { return llvm::cast<ConstantInt>(call.getArgOperand(0))->getLimitedValue(2); };
    if (asks(primitive::local_memory) || asks(primitive::group_id) || asks(primitive::sub_group_id))
      return number(call, 0);
    if (asks(primitive::sub_group_lane)) return number(call, lane_);
    if (asks(primitive::local_size)) return number(call, local_size_[dimension()]);
    if (!asks(primitive::local_id) && !asks(primitive::global_id)) return nullptr;
    const auto [width, height, depth] = local_size_;
    return number(call, Extent{lane_ % width, lane_ / width % height, lane_ / (width * height)}[dimension()]);
  }

  llvm::Function& entry_;
  const KernelInfo& kernel_;
  const Extent local_size_;
  const llvm::DataLayout& data_;
  const llvm::PostDominatorTree post_dominators_;
  const llvm::LoopInfo loops_;
  ByteUses uses_;
  // Of the work-item that is being followed.
  unsigned lane_ = 0;
  unsigned barriers_ = 0;
  llvm::DenseMap<const llvm::Value*, ConstantInt*> values_;
  llvm::DenseMap<const llvm::Loop*, LoopState> states_;
};

Extent one_sub_group(llvm::Function& entry, std::uint64_t size) {
  constexpr std::uint64_t rows = 4;
  const bool has_rows = llvm::any_of(calls_in(entry, primitive::local_id), [](const llvm::CallInst* call) {
    return !llvm::cast<ConstantInt>(call->getArgOperand(0))->isZero();
  });
  return has_rows ? Extent{size / rows, rows, 1} : Extent{size, 1, 1};
}

}  // namespace

bool rehearsal_finds_exchange(llvm::Function& entry, const KernelInfo& kernel, std::optional<Extent> local_size) {
  if (!local_size) local_size = kernel.required_local_size.value_or(one_sub_group(entry, kernel.sub_group_size()));
  const auto [width, height, depth] = *local_size;
  Rehearsal rehearsal(entry, kernel, *local_size);
  for (unsigned lane = 0; lane < std::min<std::uint64_t>(kernel.sub_group_size(), width * height * depth); ++lane)
    if (rehearsal.finds_exchange_by(lane)) return true;
  return false;
}

bool is_barrier(const Instruction& instruction) {
  return is_call_of(instruction, primitive::barrier) || (is_call_of(instruction, primitive::sub_group_barrier) &&
                                                         is_made_by_all(llvm::cast<llvm::CallInst>(instruction)));
}

}  // namespace heddle::compiler
