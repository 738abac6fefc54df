// Making vectors, arrays and structs, and taking them apart.
#include <llvm/ADT/SmallVector.h>

#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

std::uint64_t parts_in(const llvm::Type* type) {
  if (type->isStructTy()) return type->getStructNumElements();
  if (type->isArrayTy()) return type->getArrayNumElements();
  require(type->isVectorTy(), "the type has no parts");
  return components_in(type);
}

llvm::Type* part_type(llvm::Type* type, Word index) {
  require(index < parts_in(type), "there is no part {} among {}", index, parts_in(type));
  return type->getContainedType(type->isStructTy() ? index : 0);
}

Value* extract_part(const Operation& op, Value* whole, Word index) {
  part_type(whole->getType(), index);
  return whole->getType()->isVectorTy() ? op.component(whole, index) : op.builder.CreateExtractValue(whole, index);
}

Value* insert_part(const Operation& op, Value* whole, Value* part, Word index) {
  require(part->getType() == part_type(whole->getType(), index), "part {} has the wrong type", index);
  op.definitions.spend(llvm::isa<llvm::Constant>(whole) ? parts_in(whole->getType()) / 8 : 0);  // It is copied.
  return whole->getType()->isVectorTy() ? op.builder.CreateInsertElement(whole, part, index)
                                        : op.builder.CreateInsertValue(whole, part, index);
}

Value* extract_along(const Operation& op) {
  Value* part = op.value(0);
  for (const Word index : op.operands.subspan(1)) part = extract_part(op, part, index);
  return part;
}

Value* insert_along(const Operation& op, Value* whole, std::span<const Word> path) {
  if (path.empty()) return op.value(0);
  Value* part = path.size() == 1 ? op.value(0) : insert_along(op, extract_part(op, whole, path[0]), path.subspan(1));
  return insert_part(op, whole, part, path[0]);
}

Value* construct(const Operation& op) {
  llvm::Type* type = op.result_type();
  op.definitions.spend_on_value(op.definitions.type(op.type));
  Value* whole = llvm::Constant::getNullValue(type);
  Word count = 0;
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    Value* part = op.value(i);
    if (!type->isVectorTy()) {
      whole = insert_part(op, whole, part, count++);
      continue;
    }
    for (unsigned k = 0; k < components_in(part->getType()); ++k)
      whole = insert_part(op, whole, op.component(part, k), count++);
  }
  require(count == parts_in(type), "it has {} parts, and its type has {}", count, parts_in(type));
  return whole;
}

Value* shuffle_vectors(const Operation& op) {
  Value* first = op.value(0, Op::OpTypeVector);
  Value* second = op.value(1, Op::OpTypeVector);
  require(first->getType()->getScalarType() == second->getType()->getScalarType(), "the components' types differ");
  const unsigned in_first = components_in(first->getType());
  const unsigned in_both = in_first + components_in(second->getType());
  require(op.operands.size() - 2 == components_in(op.result_type()), "it does not choose each component once");
  llvm::SmallVector<int, 16> mask;
  for (const Word index : op.operands.subspan(2)) {
    const bool is_undefined = index == ~Word{0};
    require(is_undefined || index < in_both, "there is no component {} among {}", index, in_both);
    mask.push_back(is_undefined ? 0 : static_cast<int>(index));
  }
  if (first->getType() == second->getType()) return op.builder.CreateShuffleVector(first, second, mask);
  return op.make_vector(components_in(op.result_type()), [&](unsigned i) {
    const auto index = static_cast<unsigned>(mask[i]);
    return index < in_first ? op.component(first, index) : op.component(second, index - in_first);
  });
}

// The two types may differ in which structs are packed.
Value* copy_as(const Operation& op, Value* value, llvm::Type* type) {
  if (value->getType() == type) return value;
  require(type->isAggregateType() && value->getType()->getTypeID() == type->getTypeID() &&
              parts_in(value->getType()) == parts_in(type),
          "the types do not match");
  Value* copy = llvm::Constant::getNullValue(type);
  for (Word i = 0; i < parts_in(type); ++i)
    copy = insert_part(op, copy, copy_as(op, extract_part(op, value, i), part_type(type, i)), i);
  return copy;
}

}  // namespace

void add_composites(Translators& table) {
  table[Op::OpCompositeConstruct] = construct;
  table[Op::OpCompositeExtract] = extract_along;
  table[Op::OpCompositeInsert] = [](const Operation& op) {
    Value* whole = op.value(1);
    return insert_along(op, whole, op.operands.subspan(2));
  };
  table[Op::OpVectorShuffle] = shuffle_vectors;
  table[Op::OpVectorExtractDynamic] = [](const Operation& op) {
    return op.builder.CreateExtractElement(op.value(0, Op::OpTypeVector), op.value(1, Op::OpTypeInt));
  };
  table[Op::OpVectorInsertDynamic] = [](const Operation& op) {
    Value* vector = op.value(0, Op::OpTypeVector);
    return op.builder.CreateInsertElement(vector, op.value(1, vector->getType()->getScalarType()),
                                          op.value(2, Op::OpTypeInt));
  };
  table[Op::OpCopyLogical] = [](const Operation& op) { return copy_as(op, op.value(0), op.result_type()); };
  table[Op::OpCopyObject] = [](const Operation& op) { return op.value(0); };
  table[Op::OpExpectKHR] = [](const Operation& op) { return op.value(0); };
  table[Op::OpUndef] = [](const Operation& op) { return llvm::Constant::getNullValue(op.result_type()); };
}

}  // namespace heddle::compiler::spirv
