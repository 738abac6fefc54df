#include "compiler/spirv/definitions.h"

#include <llvm/IR/Constants.h>

#include "compiler/frontend/limits.h"
#include "compiler/ir/address_space.h"
#include "compiler/spirv/limits.h"

namespace heddle::compiler::spirv {

Definitions::Definitions(const Outline& outline, llvm::Module& module)
    : outline_(outline),
      module_(module),
      most_spent_(base_instructions + outline.words.size() * instructions_per_word) {}

void Definitions::add(Type type) {
  Type*& known = types_[type.id];
  if (!known) {
    known = &all_types_.emplace_back(std::move(type));
    return;
  }
  require(known->kind == Op::OpTypePointer && type.kind == Op::OpTypePointer && known->ir == type.ir,
          "the type is unlike its OpTypeForwardPointer");
  if (type.element) known->element = type.element;
}

const Type& Definitions::type(Id id) const {
  const Type* type = types_.lookup(id);
  require(type != nullptr, "{} is not a type that has been declared", id);
  return *type;
}

const Type& Definitions::data_type(Id id) const {
  const Type& found = type(id);
  require(found.is_data(), "the type {} has no values", id);
  return found;
}

const Type& Definitions::pointee(const Type& pointer) const {
  require(pointer.kind == Op::OpTypePointer && pointer.element, "{} is not a type of pointer", pointer.id);
  return data_type(pointer.element->id);
}

std::uint64_t Definitions::bytes_in(const Type& type) const {
  return module_.getDataLayout().getTypeAllocSize(type.ir);
}

void Definitions::add(Id id, const TypedValue& value) {
  require(value.type->kind == Op::OpTypeFunction || value.ir->getType() == value.type->ir,
          "the result's type, {}, does not suit the operands", value.type->id);
  TypedValue& added = values_[id] = value;
  // That is how LLVM folds a division by zero.
  if (llvm::isa<llvm::UndefValue>(value.ir)) added.ir = llvm::Constant::getNullValue(value.type->ir);
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(added.ir))
    require(facts_of(*constant).terms <= most_terms_in_a_constant, "a constant address may have {} terms",
            most_terms_in_a_constant);
}

Definitions::ConstantFacts Definitions::facts_of(const llvm::Constant& constant) {
  if (llvm::isa<llvm::ConstantData, llvm::Function>(constant)) return {};
  // A built-in variable is the only kind that is neither defined nor imported by name.
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&constant))
    return {1, variable->getAddressSpace() == local_space || !variable->hasName()};
  if (const auto known = facts_.find(&constant); known != facts_.end()) return known->second;
  ConstantFacts facts{1};
  for (const llvm::Value* operand : constant.operand_values()) {
    const ConstantFacts part = facts_of(*llvm::cast<llvm::Constant>(operand));
    facts.terms =
        llvm::isa<llvm::ConstantExpr>(constant) ? facts.terms + part.terms : std::max(facts.terms, part.terms);
    facts.has_own_address |= part.has_own_address;
  }
  return facts_[&constant] = facts;
}

TypedValue Definitions::value(Id id) const {
  const TypedValue value = values_.lookup(id);
  require(value.ir && value.type->is_data(), "{} is not a value that is defined here", id);
  return value;
}

TypedValue Definitions::function(Id id) const {
  const TypedValue value = values_.lookup(id);
  require(value.ir && value.type->kind == Op::OpTypeFunction, "{} is not a function", id);
  return value;
}

std::uint64_t Definitions::number(Id id) const {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value(id).ir);
  require(constant != nullptr, "{} is not an integer constant", id);
  return constant->getZExtValue();
}

void Definitions::spend(std::uint64_t instructions) {
  require(instructions <= most_spent_ - spent_, "the module is too large: it stands for over {} instructions",
          most_spent_);
  spent_ += instructions;
}

void Definitions::spend_on_value(const Type& type) {
  require(type.scalars <= most_scalars_in_a_value, "a value may have {} scalars, and one of type {} has more",
          most_scalars_in_a_value, type.id);
  spend(type.scalars - 1);
}

}  // namespace heddle::compiler::spirv
