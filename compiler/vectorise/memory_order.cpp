#include "compiler/vectorise/memory_order.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/VectorUtils.h>

#include <map>

#include "compiler/vectorise/transpose.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::ShuffleVectorInst;
using llvm::Value;

// The vector that the components were dealt out from, if any.
Value* dealt_from(const Components& components, unsigned lanes) {
  const auto count = static_cast<unsigned>(components.size());
  const auto* first = llvm::dyn_cast<ShuffleVectorInst>(components.front());
  if (!first || length_of(first->getOperand(0)) != count * lanes) return nullptr;
  for (unsigned index = 0; index < count; ++index) {
    const auto* shuffle = llvm::dyn_cast<ShuffleVectorInst>(components[index]);
    if (!shuffle || shuffle->getOperand(0) != first->getOperand(0) ||
        !llvm::equal(shuffle->getShuffleMask(), llvm::createStrideMask(index, count, lanes)))
      return nullptr;
  }
  return first->getOperand(0);
}

unsigned inputs_of(const Instruction& operation) {
  return operation.getNumOperands() - (llvm::isa<llvm::CallInst>(operation) ? 1 : 0);
}

Components input(const Components& operations, unsigned index) {
  const auto* first = llvm::dyn_cast<llvm::PHINode>(operations.front());
  return llvm::map_to_vector<4>(operations, [&](Value* operation) {
    return first ? llvm::cast<llvm::PHINode>(operation)->getIncomingValueForBlock(first->getIncomingBlock(index))
                 : llvm::cast<Instruction>(operation)->getOperand(index);
  });
}

// Whether they are one lane-wise operation, in one block.
bool are_alike(const Components& components, unsigned lanes) {
  const auto* first = llvm::dyn_cast<Instruction>(components.front());
  const auto* call = llvm::dyn_cast_if_present<llvm::CallInst>(first);
  if (!first || !(call ? llvm::isTriviallyVectorizable(call->getIntrinsicID())
                       : llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst, llvm::SelectInst,
                                   llvm::CastInst, llvm::FreezeInst, llvm::PHINode>(first)))
    return false;
  for (const Value* component : components) {
    const auto* other = llvm::dyn_cast<Instruction>(component);
    if (!other || other->getParent() != first->getParent() || !other->isSameOperationAs(first) ||
        (call && call->getCalledOperand() != llvm::cast<llvm::CallInst>(other)->getCalledOperand()))
      return false;
  }
  return llvm::all_of(llvm::seq(inputs_of(*first)), [&](unsigned index) {
    const unsigned length = length_of(first->getOperand(index));
    return length == lanes || (length == 0 && call && llvm::all_equal(input(components, index)));
  });
}

// Where an operation's input is needed.
Instruction* place_of_input(Instruction& operation, unsigned index) {
  auto* phi = llvm::dyn_cast<llvm::PHINode>(&operation);
  return phi ? phi->getIncomingBlock(index)->getTerminator() : &operation;
}

bool are_uniform(const Components& components) {
  return llvm::all_of(components, [](const Value* value) { return llvm::getSplatValue(value) != nullptr; });
}

Instruction& last_of(const Components& components) {
  return *llvm::cast<Instruction>(*llvm::max_element(components, [](const Value* a, const Value* b) {
    return llvm::cast<Instruction>(a)->comesBefore(llvm::cast<Instruction>(b));
  }));
}

// Where work that treats components alike hands them to work that does not, as a vector of sums does to their total.
struct Exit {
  Components components;
  llvm::SmallVector<std::pair<llvm::Use*, unsigned>> uses;  // Each with its component's index.
};

// Where its components are dealt out again: as late as can be, since that may be after a loop.
Instruction& place_of(const Exit& exit) {
  Instruction& last = last_of(exit.components);
  auto* first = llvm::cast<Instruction>(exit.uses.front().first->getUser());
  for (const auto& [use, index] : exit.uses) {
    auto* user = llvm::cast<Instruction>(use->getUser());
    if (llvm::isa<llvm::PHINode>(user) || user->getParent() != first->getParent() ||
        user->getParent() == last.getParent())
      return last;
    if (user->comesBefore(first)) first = user;
  }
  return *first;
}

std::vector<Components> dealt_vectors(llvm::Function& pack, unsigned lanes) {
  std::vector<Components> dealt;
  for (Instruction& whole : llvm::instructions(pack)) {
    const unsigned count = length_of(&whole) / lanes;
    if (count < 2) continue;
    Components components(count);
    for (llvm::User* user : whole.users())
      if (auto* shuffle = llvm::dyn_cast<ShuffleVectorInst>(user); shuffle && length_of(shuffle) == lanes)
        components[static_cast<unsigned>(shuffle->getMaskValue(0)) % count] = shuffle;
    if (!llvm::is_contained(components, nullptr) && dealt_from(components, lanes)) dealt.push_back(components);
  }
  return dealt;
}

// Follows vectors from where they are dealt out. The components' first uses are taken to go together, and so on.
std::vector<Exit> find_exits(llvm::Function& pack, unsigned lanes) {
  std::vector<Components> groups = dealt_vectors(pack, lanes);
  const std::size_t dealt = groups.size();
  llvm::DenseSet<const Value*> followed;
  for (std::size_t next = 0; next < groups.size(); ++next) {
    auto uses = llvm::map_to_vector(groups[next], [](Value* component) { return component->use_begin(); });
    while (llvm::none_of(uses, [](Value::use_iterator use) { return use == Value::use_iterator(); })) {
      const Components users = llvm::map_to_vector<4>(uses, [](auto& use) -> Value* { return use++->getUser(); });
      const bool are_new = llvm::none_of(users, [&](const Value* user) { return followed.contains(user); }) &&
                           llvm::SmallPtrSet<Value*, 16>(llvm::from_range, users).size() == users.size();
      if (!are_new || !are_alike(users, lanes)) continue;
      followed.insert_range(users);
      groups.push_back(users);
    }
  }
  std::vector<Exit> exits;
  for (const Components& components : llvm::drop_begin(groups, dealt)) {
    Exit exit{components};
    for (const auto [index, component] : llvm::enumerate(components))
      for (llvm::Use& use : component->uses())
        if (!followed.contains(use.getUser())) exit.uses.emplace_back(&use, index);
    if (!exit.uses.empty()) exits.push_back(std::move(exit));
  }
  return exits;
}

class Reordering {
 public:
  Reordering(llvm::Function& pack, unsigned lanes)
      : lanes_(lanes), dominators_(pack), loops_(dominators_), odds_(pack, loops_), frequencies_(pack, odds_, loops_) {}

  // Adds all that a stored vector is computed from.
  void add(ShuffleVectorInst& stored, const Components& components) {
    saved_ += weight(stored, components);
    for (Value* component : components) {
      if (!component->hasUseList()) continue;  // A plain constant.
      for (const llvm::User* user : component->users())
        if (llvm::isa<ShuffleVectorInst>(user)) replaced_.insert(user);
    }
    explore(components, stored);
  }

  // Adds all that an exit's components are computed from. Returns whether they can be dealt out in time for their uses.
  bool add(const Exit& exit) {
    const Instruction& last = last_of(exit.components);
    saved_ -= weight(place_of(exit), exit.components);
    dealt_again_.insert_range(exit.components);
    explore(exit.components, last);
    return wholes_.contains(exit.components) &&
           llvm::all_of(exit.uses, [&](const auto& use) { return dominators_.dominates(&last, *use.first); });
  }

  // What anything else uses would have to be computed in both orders.
  bool pays() const {
    const auto is_only_ours = [&](const Value* value) {
      if (!value->hasUseList() || dealt_again_.contains(value)) return true;
      return llvm::all_of(value->users(), [&](const llvm::User* user) { return replaced_.contains(user); });
    };
    Weight saved = saved_;
    for (const auto& [components, whole] : wholes_) {
      const bool goes = llvm::all_of(components, is_only_ours);
      if (!whole && !goes) return false;
      if (whole && goes) saved += weight(*llvm::cast<Instruction>(components.front()), components);
    }
    return saved > 0;
  }

  // The components interleaved, for use at `user`.
  Value* build(const Components& components, Instruction& user) {
    const auto found = wholes_.find(components);
    if (found != wholes_.end()) return found->second ? found->second : build_operation(components, found->second);
    llvm::IRBuilder<> builder(&user);
    const auto count = static_cast<unsigned>(components.size());
    if (length_of(components.front()) == 0) return components.front();
    if (!are_uniform(components))
      return builder.CreateShuffleVector(llvm::concatenateVectors(builder, components),
                                         llvm::createInterleaveMask(lanes_, count));
    const Components scalars = llvm::map_to_vector<4>(components, llvm::getSplatValue);
    if (llvm::all_equal(scalars)) return builder.CreateVectorSplat(count * lanes_, scalars.front());
    llvm::ArrayRef<Value*> rest = scalars;
    Value* one = put_together(builder, llvm::FixedVectorType::get(scalars.front()->getType(), count), rest);
    llvm::SmallVector<int> repeats;
    for (unsigned lane = 0; lane < lanes_; ++lane) repeats.append(llvm::createSequentialMask(0, count, 0));
    return builder.CreateShuffleVector(one, repeats);
  }

 private:
  using Weight = __int128;  // Exact, so that the order of a sum cannot decide a tie.

  Weight weight(const Instruction& place, const Components& components) const {
    return Weight{frequencies_.getBlockFreq(place.getParent()).getFrequency()} * Weight{components.size()};
  }

  void explore(const Components& components, const Instruction& user) {
    if (length_of(components.front()) == 0 || wholes_.contains(components) || are_uniform(components)) return;
    if (Value* whole = dealt_from(components, lanes_)) {
      wholes_[components] = whole;
    } else if (!replaced_.contains(components.front()) && !llvm::all_equal(components) &&
               are_alike(components, lanes_)) {
      wholes_[components] = nullptr;
      lasts_[components.front()] = &last_of(components);
      replaced_.insert_range(components);
      auto& first = *llvm::cast<Instruction>(components.front());
      for (unsigned i = 0; i < inputs_of(first); ++i) explore(input(components, i), *place_of_input(first, i));
    } else {
      saved_ -= weight(user, components);
    }
  }

  Value* build_operation(const Components& components, Value*& whole) {
    auto& first = *llvm::cast<Instruction>(components.front());
    // It stands for the result while the inputs are built, which may lead back here round a loop.
    Instruction* wide = first.clone();
    wide->mutateType(llvm::FixedVectorType::get(first.getType()->getScalarType(),
                                                lanes_ * static_cast<unsigned>(components.size())));
    wide->insertAfter(lasts_.at(&first));
    whole = wide;
    wide->dropUnknownNonDebugMetadata();
    for (const Value* component : components) wide->andIRFlags(component);
    Components inputs;
    for (unsigned i = 0; i < inputs_of(first); ++i) {
      // A block that has two edges to a phi's must give the same value on both.
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(wide);
      const unsigned same = phi ? static_cast<unsigned>(phi->getBasicBlockIndex(phi->getIncomingBlock(i))) : i;
      inputs.push_back(same < i ? inputs[same] : build(input(components, i), *place_of_input(*wide, i)));
      wide->getOperandUse(i).set(inputs.back());
    }
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(wide)) {
      llvm::CallInst* model = llvm::IRBuilder<>(call).CreateIntrinsic(call->getType(), call->getIntrinsicID(), inputs);
      call->setCalledFunction(model->getCalledFunction());
      model->eraseFromParent();
    }
    return wide;
  }

  const unsigned lanes_;
  const llvm::DominatorTree dominators_;
  const llvm::LoopInfo loops_;
  const llvm::BranchProbabilityInfo odds_;
  const llvm::BlockFrequencyInfo frequencies_;
  std::map<Components, Value*> wholes_;  // Null for an operation that has yet to be built.
  // Of each operation, by its first component. After an insertion, finding one would take a pass over its block.
  llvm::DenseMap<const Value*, Instruction*> lasts_;
  llvm::DenseSet<const Value*> replaced_;
  llvm::DenseSet<const Value*> dealt_again_;
  Weight saved_ = 0;  // In shuffles, weighted by how often they run.
};

bool keep_order_up_to_stores(llvm::Function& pack, unsigned lanes) {
  std::vector<std::pair<ShuffleVectorInst*, Components>> stored;
  for (Instruction& instruction : llvm::instructions(pack)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (!llvm::isa<llvm::StoreInst>(instruction) && !(call && call->getIntrinsicID() == llvm::Intrinsic::masked_store))
      continue;
    auto* data = llvm::dyn_cast<ShuffleVectorInst>(instruction.getOperand(0));
    if (Components components = data ? interleaved_by(*data, lanes) : Components(); !components.empty())
      stored.emplace_back(data, std::move(components));
  }
  if (stored.empty()) return false;
  Reordering reordering(pack, lanes);
  for (const auto& [data, components] : stored) reordering.add(*data, components);
  if (!reordering.pays()) return false;
  for (const auto& [data, components] : stored) data->replaceAllUsesWith(reordering.build(components, *data));
  return true;
}

void keep_order_up_to_exits(llvm::Function& pack, unsigned lanes) {
  const std::vector<Exit> exits = find_exits(pack, lanes);
  if (exits.empty()) return;
  Reordering reordering(pack, lanes);
  if (!llvm::all_of(exits, [&](const Exit& exit) { return reordering.add(exit); }) || !reordering.pays()) return;
  for (const Exit& exit : exits) {
    const auto& [components, uses] = exit;
    auto* whole = llvm::cast<Instruction>(reordering.build(components, *llvm::cast<Instruction>(components.front())));
    llvm::IRBuilder<> builder(whole->getParent(), *whole->getInsertionPointAfterDef());
    if (Instruction& place = place_of(exit); place.getParent() != whole->getParent()) builder.SetInsertPoint(&place);
    const auto count = static_cast<unsigned>(components.size());
    for (const auto& [use, index] : uses)
      use->set(builder.CreateShuffleVector(whole, llvm::createStrideMask(index, count, lanes)));
  }
}

}  // namespace

void keep_memory_order(llvm::Function& pack, unsigned lanes) {
  if (!keep_order_up_to_stores(pack, lanes)) keep_order_up_to_exits(pack, lanes);
}

}  // namespace heddle::compiler
