#include "compiler/vectorise/pack.h"

#include "compiler/vectorise/lane.h"

#include <llvm/IR/MDBuilder.h>

#include <cassert>

namespace heddle::compiler {
namespace {

// The number of elements or members; 0 for a scalar.
unsigned part_count(const llvm::Type* type) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) return vector->getNumElements();
  if (type->isArrayTy()) return static_cast<unsigned>(type->getArrayNumElements());
  return type->isStructTy() ? type->getStructNumElements() : 0;
}

bool is_scalar(const llvm::Type* type) { return !type->isVectorTy() && !type->isAggregateType(); }

llvm::Type* part_type(llvm::Type* type, unsigned index) {
  return type->getContainedType(type->isStructTy() ? index : 0);
}

}  // namespace

llvm::SmallVector<llvm::Type*, 4> component_types(llvm::Type* type) {
  llvm::SmallVector<llvm::Type*, 4> types;
  if (is_scalar(type) && !type->isVoidTy()) types.push_back(type);
  for (unsigned i = 0; i < part_count(type); ++i) types.append(component_types(part_type(type, i)));
  return types;
}

unsigned length_of(const llvm::Value* vector) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(vector->getType());
  return type ? type->getNumElements() : 0;
}

void take_apart(llvm::IRBuilder<>& builder, llvm::Value* value, Components& scalars) {
  llvm::Type* type = value->getType();
  if (is_scalar(type) && !type->isVoidTy()) scalars.push_back(value);
  for (unsigned i = 0; i < part_count(type); ++i)
    take_apart(builder,
               type->isVectorTy() ? builder.CreateExtractElement(value, i) : builder.CreateExtractValue(value, i),
               scalars);
}

llvm::Value* put_together(llvm::IRBuilder<>& builder, llvm::Type* type, llvm::ArrayRef<llvm::Value*>& scalars) {
  if (is_scalar(type)) return scalars.consume_front();
  llvm::Value* whole = llvm::PoisonValue::get(type);
  for (unsigned i = 0; i < part_count(type); ++i) {
    llvm::Value* part = put_together(builder, part_type(type, i), scalars);
    whole =
        type->isVectorTy() ? builder.CreateInsertElement(whole, part, i) : builder.CreateInsertValue(whole, part, i);
  }
  return whole;
}

Components regroup(Pack& pack, Components from, llvm::Type* element) {
  llvm::IRBuilder<>& builder = pack.builder;
  const unsigned from_bits = from.front()->getType()->getScalarSizeInBits();
  const unsigned to_bits = element->getScalarSizeInBits();
  assert(from_bits % to_bits == 0 || to_bits % from_bits == 0);
  for (llvm::Value*& component : from)
    component = builder.CreateBitCast(component, pack.vector_of(builder.getIntNTy(from_bits)));
  llvm::Type* integers = pack.vector_of(builder.getIntNTy(to_bits));
  Components components;
  for (unsigned start = 0; start < from.size() * from_bits; start += to_bits) {
    llvm::Value* bits =
        builder.CreateZExtOrTrunc(builder.CreateLShr(from[start / from_bits], start % from_bits), integers);
    for (unsigned shift = from_bits; shift < to_bits; shift += from_bits) {
      llvm::Value* part =
          builder.CreateFreeze(from[(start + shift) / from_bits]);  // The fourth of a 3-vector is poison.
      bits = builder.CreateOr(bits, builder.CreateShl(builder.CreateZExt(part, integers), shift));
    }
    components.push_back(builder.CreateBitCast(bits, pack.vector_of(element)));
  }
  return components;
}

Pack::Pack(llvm::Function& function, const Divergence& divergence, const SimdHardware& hardware, unsigned lanes)
    : builder(function.getContext()), divergence(divergence), hardware(hardware), lanes(lanes), function_(function) {
  assert(llvm::isPowerOf2_32(lanes) && lanes > 1 && lanes <= max_lanes);
  builder.SetInsertPoint(new_block("start"));
}

void Pack::define(const llvm::Value* original, PackValue value) {
  [[maybe_unused]] const Shape shape = divergence.shape(original);
  assert(!values_.contains(original));
  assert(shape.is_varying() || value.first);
  assert(!shape.checked || value.holds);
  assert(shape.is_uniform() || original->use_empty() ||
         value.components.size() == component_types(original->getType()).size());
  values_[original] = std::move(value);
}

Components Pack::components(llvm::Value* original) {
  if (!is_uniform(original)) return values_.at(original).components;
  Components components;
  take_apart(builder, first(original), components);
  for (llvm::Value*& component : components) component = splat(component);
  return components;
}

llvm::Value* Pack::first(llvm::Value* original) const {
  assert(!divergence.shape(original).is_varying());
  return llvm::isa<llvm::Instruction, llvm::Argument>(original) ? values_.at(original).first : original;
}

llvm::Value* Pack::holds(const llvm::Value* original) {
  return divergence.shape(original).checked ? values_.at(original).holds : builder.getTrue();
}

llvm::Instruction* Pack::copy(const llvm::Instruction& original,
                              llvm::function_ref<llvm::Value*(llvm::Value*)> operand) {
  llvm::Instruction* copy = original.clone();
  for (llvm::Use& use : copy->operands()) use.set(operand(use.get()));
  return builder.Insert(copy, original.getName());
}

llvm::Constant* Pack::lane_multiples(llvm::Type* integer, std::int64_t stride) const {
  llvm::SmallVector<llvm::Constant*, 16> multiples;
  for (std::int64_t lane = 0; lane < lanes; ++lane)
    multiples.push_back(llvm::ConstantInt::getSigned(integer, lane * stride));
  return llvm::ConstantVector::get(multiples);
}

bool Pack::is_full() const {
  const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
  return known && known->isAllOnesValue();
}

llvm::BasicBlock* Pack::new_block(const llvm::Twine& name) {
  return llvm::BasicBlock::Create(function_.getContext(), name, &function_);
}

llvm::AllocaInst* Pack::variable(llvm::Type* type) {
  llvm::BasicBlock& start = function_.getEntryBlock();
  return llvm::IRBuilder<>(&start, start.begin()).CreateAlloca(type);
}

llvm::Value* Pack::spill_slot(std::size_t index) {
  while (spill_slots_.size() <= index) {
    llvm::AllocaInst* slot = variable(llvm::ArrayType::get(builder.getInt128Ty(), lanes));
    slot->setAlignment(llvm::Align(64));
    spill_slots_.push_back(slot);
  }
  return spill_slots_[index];
}

Components Pack::branch(llvm::Value* condition, llvm::function_ref<Components()> usual,
                        llvm::function_ref<Components()> rare) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return known->isOne() ? usual() : rare();
  llvm::BasicBlock* usual_block = new_block("usual");
  llvm::BasicBlock* rare_block = new_block("rare");
  llvm::BasicBlock* join = new_block("join");
  builder.CreateCondBr(condition, usual_block, rare_block,
                       llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights());
  const auto build = [&](llvm::BasicBlock*& block, llvm::function_ref<Components()> side) {
    builder.SetInsertPoint(block);
    Components components = side();
    block = builder.CreateBr(join)->getParent();
    return components;
  };
  const Components usual_components = build(usual_block, usual);
  const Components rare_components = build(rare_block, rare);
  builder.SetInsertPoint(join);
  Components merged;
  for (auto [from_usual, from_rare] : llvm::zip_equal(usual_components, rare_components)) {
    llvm::PHINode* phi = builder.CreatePHI(from_usual->getType(), 2);
    phi->addIncoming(from_usual, usual_block);
    phi->addIncoming(from_rare, rare_block);
    merged.push_back(phi);
  }
  return merged;
}

}  // namespace heddle::compiler
