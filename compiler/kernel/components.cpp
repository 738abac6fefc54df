#include "compiler/kernel/components.h"

#include <llvm/ADT/SmallBitVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <bit>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

// Bounds the search for a write between a vector's load and its store, which Clang puts side by side.
constexpr unsigned most_instructions_in_an_update = 256;

// 0 unless it accesses a vector that other work-items may reach.
template <class Access>
unsigned shared_components(const Access& access) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(llvm::getLoadStoreType(&access));
  const bool is_shared =
      llvm::is_contained({global_space, local_space, generic_space}, access.getPointerAddressSpace());
  return vector && is_shared && !access.isAtomic() && vector->getScalarSizeInBits() >= 8 ? vector->getNumElements() : 0;
}

template <class Access>
llvm::SmallVector<Access*> shared_vector_accesses(llvm::Module& module) {
  llvm::SmallVector<Access*> found;
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (auto* access = llvm::dyn_cast<Access>(&instruction); access && shared_components(*access) != 0)
        found.push_back(access);
  return found;
}

// An index that is out of range stays within the vector.
template <class Access>
std::pair<Value*, llvm::Align> component_place(llvm::IRBuilder<>& builder, Access& access, Value* index) {
  llvm::Type* type = llvm::getLoadStoreType(&access)->getScalarType();
  index = builder.CreateAnd(builder.CreateZExtOrTrunc(index, builder.getInt64Ty()),
                            std::bit_ceil(shared_components(access)) - 1);
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(index);
  const std::uint64_t step = type->getScalarSizeInBits() / 8 * (known ? known->getZExtValue() : 1);
  return {builder.CreateInBoundsGEP(type, access.getPointerOperand(), index),
          llvm::commonAlignment(access.getAlign(), step)};
}

bool is_what_was_there(const Value* value, const llvm::StoreInst& store) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  if (!load || load->getPointerOperand() != store.getPointerOperand()) return false;
  const llvm::Instruction* next = load->getNextNode();
  for (unsigned count = 0; next && !next->mayWriteToMemory() && count < most_instructions_in_an_update; ++count)
    next = next->getNextNode();
  return next == &store;
}

// A stored value as the vector that was there, with some components replaced.
struct Update {
  llvm::Use* old_vector;
  llvm::SmallBitVector replaced;
  bool is_only_stored = true;
};

std::optional<Update> update_in(llvm::StoreInst& store) {
  const unsigned length = shared_components(store);
  Update update{&store.getOperandUse(0), llvm::SmallBitVector(length)};
  while (!is_what_was_there(*update.old_vector, store)) {
    auto* step = llvm::dyn_cast<llvm::Instruction>(update.old_vector->get());
    if (!step || step->getParent() != store.getParent()) return std::nullopt;
    update.is_only_stored &= step->hasOneUse();
    unsigned kept = 0;
    if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(step); shuffle && !shuffle->changesLength()) {
      kept = is_what_was_there(shuffle->getOperand(1), store) ? 1 : 0;
      for (unsigned component = 0; component < length; ++component) {
        const int source = shuffle->getMaskValue(component);
        if (source == llvm::PoisonMaskElem) continue;
        if (static_cast<unsigned>(source) / length != kept)
          update.replaced.set(component);
        else if (static_cast<unsigned>(source) % length != component)
          return std::nullopt;
      }
    } else {
      const auto* index =
          llvm::isa<llvm::InsertElementInst>(step) ? llvm::dyn_cast<llvm::ConstantInt>(step->getOperand(2)) : nullptr;
      if (!index || index->uge(length)) return std::nullopt;
      update.replaced.set(static_cast<unsigned>(index->getZExtValue()));
    }
    update.old_vector = &step->getOperandUse(kept);
  }
  return update.replaced.all() || update.replaced.none() ? std::nullopt : std::optional(update);
}

void forget_old_vector(llvm::Use& use) {
  auto* load = llvm::cast<llvm::LoadInst>(use.get());
  use.set(llvm::Constant::getNullValue(load->getType()));
  if (load->use_empty()) load->eraseFromParent();
}

void narrow_store(llvm::StoreInst& store) {
  llvm::IRBuilder<> builder(&store);
  const auto store_component = [&](Value* value, Value* index) {
    const auto [address, alignment] = component_place(builder, store, index);
    builder.CreateAlignedStore(value, address, alignment, store.isVolatile());
  };
  auto* insertion = llvm::dyn_cast<llvm::InsertElementInst>(store.getValueOperand());
  if (insertion && is_what_was_there(insertion->getOperand(0), store)) {
    store_component(insertion->getOperand(1), insertion->getOperand(2));
    store.eraseFromParent();
    if (!insertion->use_empty()) return;
    forget_old_vector(insertion->getOperandUse(0));
    insertion->eraseFromParent();
  } else if (const std::optional<Update> update = update_in(store)) {
    for (const unsigned component : update->replaced.set_bits()) {
      Value* index = builder.getInt32(component);
      store_component(builder.CreateExtractElement(store.getValueOperand(), index), index);
    }
    if (update->is_only_stored) forget_old_vector(*update->old_vector);
    store.eraseFromParent();
  }
}

// An optimiser that made the SPIR-V may have joined the stores of several paths into one, of a phi.
void narrow_joined_store(llvm::StoreInst& store) {
  llvm::BasicBlock* join = store.getParent();
  auto* values = llvm::dyn_cast<llvm::PHINode>(store.getValueOperand());
  if (!values || values->getParent() != join || !values->hasOneUse() || &*join->getFirstNonPHIIt() != &store) return;
  const auto address_from = [&](llvm::BasicBlock* path) {
    return store.getPointerOperand()->DoPHITranslation(join, path);
  };
  const auto updates = [&](llvm::BasicBlock* path) {
    return llvm::any_of(*path, [&](const llvm::Instruction& load) {
      return llvm::isa<llvm::LoadInst>(load) && load.getType() == values->getType() &&
             load.getOperand(0) == address_from(path);
    });
  };
  const auto leads_only_here = [](const llvm::BasicBlock* path) { return path->getSingleSuccessor() != nullptr; };
  if (!llvm::all_of(values->blocks(), leads_only_here) || llvm::none_of(values->blocks(), updates)) return;
  llvm::SmallVector<llvm::StoreInst*> copies;
  for (llvm::BasicBlock* path : values->blocks()) {
    copies.push_back(llvm::cast<llvm::StoreInst>(store.clone()));
    copies.back()->setOperand(0, values->getIncomingValueForBlock(path));
    copies.back()->setOperand(1, address_from(path));
    copies.back()->insertBefore(path->getTerminator()->getIterator());
  }
  store.eraseFromParent();
  values->eraseFromParent();
  for (llvm::StoreInst* copy : copies) narrow_store(*copy);
}

void narrow_load(llvm::LoadInst& load) {
  if (!load.hasOneUse() || load.user_back() != load.getNextNode()) return;
  llvm::Instruction& user = *load.getNextNode();
  llvm::IRBuilder<> builder(&load);
  const auto load_component = [&](Value* index) {
    const auto [address, alignment] = component_place(builder, load, index);
    return builder.CreateAlignedLoad(load.getType()->getScalarType(), address, alignment, load.isVolatile());
  };
  const unsigned length = shared_components(load);
  const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&user);
  if (llvm::isa<llvm::ExtractElementInst>(user)) {
    replace_and_erase(user, load_component(user.getOperand(1)));
  } else if (shuffle && llvm::isa<llvm::UndefValue>(user.getOperand(1)) && shuffle->getShuffleMask().size() < length) {
    Value* components = llvm::Constant::getNullValue(user.getType());
    for (const auto [place, source] : llvm::enumerate(shuffle->getShuffleMask()))
      if (const auto index = static_cast<unsigned>(source); index < length)
        components = builder.CreateInsertElement(components, load_component(builder.getInt32(index)), place);
    replace_and_erase(user, components);
  }
  if (load.use_empty()) load.eraseFromParent();
}

}  // namespace

void narrow_component_stores(llvm::Module& module) {
  for (llvm::StoreInst* store : shared_vector_accesses<llvm::StoreInst>(module)) {
    if (llvm::isa<llvm::PHINode>(store->getValueOperand()))
      narrow_joined_store(*store);
    else
      narrow_store(*store);
  }
}

void narrow_component_loads(llvm::Module& module) {
  for (llvm::LoadInst* load : shared_vector_accesses<llvm::LoadInst>(module)) narrow_load(*load);
}

}  // namespace heddle::compiler
