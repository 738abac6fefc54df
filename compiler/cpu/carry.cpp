#include "compiler/cpu/carry.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/Analysis/ValueTracking.h>

#include <map>

#include "compiler/cpu/work_item.h"
#include "compiler/ir/uses.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

// In instructions. It is generous since most of them are scalar, and a recomputed index keeps its known stride.
constexpr unsigned recompute_limit = 40;

// A vector of i1 is packed by the bit in memory, so truth values are kept as bytes.
llvm::Type* stored_type(llvm::Type* type) { return type->isIntOrIntVectorTy(1) ? type->getWithNewBitWidth(8) : type; }

constexpr std::size_t most_to_look_at = 32;

auto joined_by_phis(const llvm::Value& value) {
  llvm::SmallSetVector<const llvm::Value*, 8> joined;
  joined.insert(&value);
  for (std::size_t i = 0; i < std::min(joined.size(), most_to_look_at); ++i) {
    if (!llvm::isa<llvm::Instruction>(joined[i])) continue;
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(joined[i])) joined.insert_range(phi->operand_values());
    for (const llvm::User* user : joined[i]->users())
      if (llvm::isa<llvm::PHINode>(user)) joined.insert(user);
  }
  return joined;
}

}  // namespace

Carrier::Carrier(llvm::Function& work_item, ResumePoints& resume_points, unsigned lanes, Frame& frame) {
  group_.reserve(sizeof(std::uint32_t), llvm::Align(sizeof(std::uint32_t)));
  if (resume_points.empty()) return;
  const Divergence in_group = group_divergence(work_item, Loads::may_differ);
  const Divergence at_barriers = group_divergence(work_item, Loads::agree);
  const Divergence in_pack(work_item);
  const llvm::DataLayout& data = work_item.getDataLayout();
  std::vector<const llvm::Instruction*> of_items;
  for (auto& [resume, live] : resume_points) add_inputs(live, in_group);
  for (const auto& [resume, live] : resume_points) {
    if (!running_ && !at_barriers.schedule().step_of(*resume).lanes_of->isEntryBlock())
      running_ = Slot{Sharing::item, frame.reserve(lanes, llvm::Align(1)), 1, llvm::Align(1), std::nullopt};

    for (const llvm::Instruction* value : live) {
      if (slots_.contains(value) || cost_to_recompute(value, in_group) <= recompute_limit) continue;
      llvm::Type* type = stored_type(value->getType());
      Slot slot{.bytes = data.getTypeAllocSize(type), .alignment = data.getABITypeAlign(type)};
      const Shape shape = in_pack.shape(value);
      if (in_group.shape(value).is_uniform()) {
        slot.sharing = Sharing::group;
        slot.offset = group_.reserve(slot.bytes, slot.alignment);
      } else {
        slot.sharing = shape.is_uniform() ? Sharing::pack : Sharing::item;
        if (shape.is_strided()) slot.stride = shape.stride;
        if (shape.is_uniform())
          slot.offset = frame.reserve(slot.bytes, slot.alignment);
        else
          of_items.push_back(value);
      }
      slots_[value] = slot;
    }
  }
  place_item_slots(of_items, resume_points, lanes, frame);
}

void Carrier::add_inputs(std::vector<llvm::Instruction*>& live, const Divergence& in_group) {
  llvm::SetVector<llvm::Instruction*> needed(llvm::from_range, live);
  const std::size_t were_live = live.size();
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (cost_to_recompute(needed[i], in_group) > recompute_limit) {
      if (i >= were_live) live.push_back(needed[i]);
      continue;
    }
    for (llvm::Value* operand : needed[i]->operand_values())
      if (auto* input = llvm::dyn_cast<llvm::Instruction>(operand)) needed.insert(input);
  }
}

// Values that no barrier needs together can have one place. Those that phis join are first in line for that.
void Carrier::place_item_slots(const std::vector<const llvm::Instruction*>& values, const ResumePoints& resume_points,
                               unsigned lanes, Frame& frame) {
  struct Tenants {
    llvm::SmallVector<const llvm::Instruction*, 2> values;
    llvm::BitVector barriers;

    bool take_in(Tenants& other) {
      if (&other == this || values.empty() || barriers.anyCommon(other.barriers)) return false;
      values.append(std::exchange(other.values, {}));
      barriers |= other.barriers;
      return true;
    }
  };
  llvm::MapVector<const llvm::Value*, Tenants> tenants;
  for (const llvm::Instruction* value : values)
    tenants[value] = {{value}, llvm::BitVector(static_cast<unsigned>(resume_points.size()))};
  for (const auto& [index, point] : llvm::enumerate(resume_points))
    for (const llvm::Instruction* value : point.second)
      if (auto* own = tenants.find(value); own != tenants.end()) own->second.barriers.set(static_cast<unsigned>(index));

  for (auto& [value, own] : tenants)
    for (const llvm::Value* other : joined_by_phis(*value))
      if (auto* found = tenants.find(other); found != tenants.end() && !found->second.values.empty())
        own.take_in(found->second);

  std::map<std::uint64_t, std::vector<Tenants*>> by_size;
  for (auto& [value, own] : tenants) {
    if (own.values.empty()) continue;
    std::vector<Tenants*>& places = by_size[slots_.at(value).bytes];
    const auto latest = llvm::ArrayRef(places).take_back(most_to_look_at);
    if (llvm::none_of(latest, [&](Tenants* place) { return place->take_in(own); })) places.push_back(&own);
  }
  for (const auto& [bytes, places] : llvm::reverse(by_size)) {
    for (const Tenants* place : places) {
      llvm::Align alignment = llvm::commonAlignment(llvm::Align(64), bytes * lanes);
      for (const llvm::Instruction* value : place->values) alignment = std::max(alignment, slots_.at(value).alignment);
      const std::uint64_t offset = frame.reserve(bytes * lanes, alignment);
      for (const llvm::Instruction* value : place->values) slots_[value].offset = offset;
    }
  }
}

bool Carrier::share_a_slot(const llvm::Instruction& a, const llvm::Instruction& b) const {
  const auto first = slots_.find(&a);
  const auto second = slots_.find(&b);
  return first != slots_.end() && second != slots_.end() && first->second.sharing == second->second.sharing &&
         first->second.offset == second->second.offset;
}

unsigned Carrier::cost_to_recompute(const llvm::Value* root, const Divergence& in_group) {
  constexpr unsigned impossible = recompute_limit + 1;
  // Looks no deeper than the limit could pay for.
  const auto cost = [&](const auto& self, const llvm::Value* value, unsigned depth) -> unsigned {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (!instruction) return 0;
    if (const auto known = costs_.find(value); known != costs_.end()) return known->second;
    const bool reads_launch_block =
        llvm::isa<llvm::LoadInst>(instruction) &&
        llvm::getUnderlyingObject(instruction->getOperand(0)) == instruction->getFunction()->getArg(block_parameter);
    const bool is_cheap_and_pure =
        !llvm::isa<llvm::PHINode, llvm::FreezeInst>(instruction) && !instruction->mayReadOrWriteMemory() &&
        !instruction->getType()->isFPOrFPVectorTy() && llvm::isSafeToSpeculativelyExecute(instruction);
    if (depth > recompute_limit || !(reads_launch_block || is_cheap_and_pure)) return costs_[value] = impossible;
    unsigned total = 1;
    for (const llvm::Value* operand : instruction->operand_values()) {
      const unsigned own = self(self, operand, depth + 1);
      const bool group_carries_it = own == impossible && in_group.shape(operand).is_uniform();
      total = std::min(impossible, total + (group_carries_it ? 1 : own));
    }
    return costs_[value] = total;
  };
  return cost(cost, root, 0);
}

llvm::Value* Carrier::address(llvm::IRBuilder<>& builder, const Slot& slot, bool to_save) const {
  const unsigned parameter = slot.sharing != Sharing::group ? frame_parameter
                             : to_save                      ? carried_out_parameter
                                                            : carried_in_parameter;
  llvm::Value* place =
      builder.CreatePtrAdd(builder.GetInsertBlock()->getParent()->getArg(parameter), builder.getInt64(slot.offset));
  return slot.sharing == Sharing::item ? lane_element(builder, place, slot.bytes) : place;
}

llvm::Value* Carrier::running_flag(llvm::IRBuilder<>& builder) const {
  return running_ ? address(builder, *running_, false) : nullptr;
}

llvm::Value* Carrier::restore(llvm::IRBuilder<>& builder, llvm::Value* value, Copies& copies) {
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value))
    return builder.GetInsertBlock()->getParent()->getArg(argument->getArgNo());
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (!instruction) return value;
  if (llvm::Value* copy = copies.lookup(value)) return copy;

  const auto found = slots_.find(value);
  if (found == slots_.end()) {
    llvm::Instruction* copy = instruction->clone();
    for (llvm::Use& operand : copy->operands()) operand.set(restore(builder, operand.get(), copies));
    return copies[value] = builder.Insert(copy, value->getName());
  }
  const Slot& slot = found->second;
  llvm::LoadInst* load = builder.CreateAlignedLoad(stored_type(value->getType()), address(builder, slot, false),
                                                   slot.alignment, value->getName());
  if (slot.stride)
    load->setMetadata(
        stride_hint,
        llvm::MDNode::get(builder.getContext(),
                          llvm::ConstantAsMetadata::get(builder.getInt64(static_cast<std::uint64_t>(*slot.stride)))));
  return copies[value] = builder.CreateTrunc(load, value->getType());
}

llvm::StoreInst* Carrier::save(llvm::IRBuilder<>& builder, const llvm::Instruction& value, llvm::Value* current) {
  const auto found = slots_.find(&value);
  if (found == slots_.end()) return nullptr;
  return builder.CreateAlignedStore(builder.CreateZExt(current, stored_type(value.getType())),
                                    address(builder, found->second, true), found->second.alignment);
}

}  // namespace heddle::compiler
