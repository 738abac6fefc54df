#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

Op scalar_kind(const Type& type) { return type.kind == Op::OpTypeVector ? type.element->kind : type.kind; }

bool is_numeric(const Type& type) { return llvm::is_contained({Op::OpTypeInt, Op::OpTypeFloat}, scalar_kind(type)); }

Translators all_translators() {
  Translators table;
  for (const auto add : {add_arithmetic, add_atomics, add_bits, add_composites, add_conversions, add_groups, add_images,
                         add_memory, add_opencl_std, add_sub_groups})
    add(table);
  return table;
}

}  // namespace

llvm::Type* Operation::integer_result() const {
  require(scalar_kind(definitions.type(type)) == Op::OpTypeInt, "the result is not of integers");
  return result_type();
}

llvm::Type* Operation::real_result() const {
  require(scalar_kind(definitions.type(type)) == Op::OpTypeFloat, "the result is not of floating-point numbers");
  return result_type();
}

llvm::Type* Operation::number_result() const {
  require(is_numeric(definitions.type(type)), "the result is not of numbers");
  return result_type();
}

llvm::Type* Operation::pointer_result() const {
  require(definitions.type(type).kind == Op::OpTypePointer, "the result is not a pointer");
  return result_type();
}

llvm::Value* Operation::value(std::size_t index) const {
  const TypedValue found = operand(index);
  definitions.spend_on_value(*found.type);
  return found.ir;
}

llvm::Value* Operation::value(std::size_t index, const llvm::Type* wanted) const {
  require(operand(index).type->ir == wanted, "{} has the wrong type", id(index));
  return value(index);
}

llvm::Value* Operation::value(std::size_t index, Op kind) const {
  require(operand(index).type->kind == kind, "{} has the wrong kind of type", id(index));
  return value(index);
}

llvm::Value* Operation::integers(std::size_t index) const {
  require(scalar_kind(*operand(index).type) == Op::OpTypeInt, "{} is not of integers", id(index));
  return value(index);
}

llvm::Value* Operation::reals(std::size_t index) const {
  require(scalar_kind(*operand(index).type) == Op::OpTypeFloat, "{} is not of floating-point numbers", id(index));
  return value(index);
}

llvm::Value* Operation::numbers(std::size_t index) const {
  require(is_numeric(*operand(index).type), "{} is not of numbers", id(index));
  return value(index);
}

llvm::Value* Operation::booleans(std::size_t index) const {
  require(scalar_kind(*operand(index).type) == Op::OpTypeBool, "{} is not of Booleans", id(index));
  return value(index);
}

llvm::Value* Operation::integer(std::size_t index, unsigned bits) const {
  return builder.CreateZExtOrTrunc(value(index, Op::OpTypeInt), builder.getIntNTy(bits));
}

llvm::Value* Operation::component(llvm::Value* vector, unsigned index) const {
  return vector->getType()->isVectorTy() ? builder.CreateExtractElement(vector, index) : vector;
}

llvm::Value* Operation::make_vector(unsigned components,
                                    llvm::function_ref<llvm::Value*(unsigned)> make_component) const {
  llvm::Value* first = make_component(0);
  if (components == 1) return first;
  llvm::Value* vector = llvm::Constant::getNullValue(vector_of(first->getType(), components));
  for (unsigned i = 0; i < components; ++i)
    vector = builder.CreateInsertElement(vector, i == 0 ? first : make_component(i), i);
  return vector;
}

llvm::Value* Operation::splat(llvm::Value* scalar, const llvm::Type* shape) const {
  return shape->isVectorTy() ? builder.CreateVectorSplat(components_in(shape), scalar) : scalar;
}

llvm::AllocaInst* Operation::make_variable(llvm::Type* held) const {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(held);
}

void require_same_shape(const llvm::Type* a, const llvm::Type* b) {
  require(components_in(a) == components_in(b), "the numbers of components differ: {} and {}", components_in(a),
          components_in(b));
}

llvm::Value* translate(const Operation& operation) {
  static const Translators table = all_translators();
  const auto found = table.find(operation.opcode);
  require(found != table.end(), "the instruction is not supported here");
  return found->second(operation);
}

}  // namespace heddle::compiler::spirv
