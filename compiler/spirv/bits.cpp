// Shifts, bit fields and counts of bits.
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

// As in OpenCL C, the amount is taken modulo the width.
Value* shift_by(llvm::IRBuilder<>& builder, llvm::Instruction::BinaryOps opcode, Value* base, Value* amount) {
  llvm::Type* type = base->getType();
  const unsigned bits = type->getScalarSizeInBits();
  amount = builder.CreateZExtOrTrunc(amount, type);
  return builder.CreateBinOp(opcode, base,
                             llvm::isPowerOf2_32(bits)
                                 ? builder.CreateAnd(amount, bits - 1)
                                 : builder.CreateURem(amount, llvm::ConstantInt::get(type, bits)));
}

Translator shift(llvm::Instruction::BinaryOps opcode) {
  return [=](const Operation& op) {
    require_same_shape(op.integers(0)->getType(), op.integers(1)->getType());
    return shift_by(op.builder, opcode, op.value(0), op.value(1));
  };
}

struct BitField {
  // The offset is the operand at `index`, and the count the next.
  BitField(const Operation& op, std::size_t index)
      : base(op.integers(0)),
        offset(op.splat(op.integer(index, 32), base->getType())),
        count(op.splat(op.integer(index + 1, 32), base->getType())),
        spare(op.builder.CreateSub(llvm::ConstantInt::get(count->getType(), base->getType()->getScalarSizeInBits()),
                                   count)) {}

  Value* base;
  Value* offset;
  Value* count;
  Value* spare;  // The bits outside the field.
};

Value* insert_field(const Operation& op) {
  const BitField field(op, 2);
  llvm::IRBuilder<>& builder = op.builder;
  llvm::Type* type = field.base->getType();
  Value* ones = shift_by(builder, llvm::Instruction::LShr, llvm::Constant::getAllOnesValue(type), field.spare);
  Value* mask = shift_by(builder, llvm::Instruction::Shl, ones, field.offset);
  Value* moved = shift_by(builder, llvm::Instruction::Shl, op.value(1, type), field.offset);
  Value* merged = builder.CreateXor(field.base, builder.CreateAnd(builder.CreateXor(field.base, moved), mask));
  return builder.CreateSelect(builder.CreateIsNull(field.count), field.base, merged);
}

Translator extract_field(llvm::Instruction::BinaryOps right_shift) {
  return [=](const Operation& op) {
    const BitField field(op, 1);
    llvm::IRBuilder<>& builder = op.builder;
    Value* at_top = shift_by(builder, llvm::Instruction::Shl, field.base, builder.CreateSub(field.spare, field.offset));
    Value* at_bottom = shift_by(builder, right_shift, at_top, field.spare);
    return builder.CreateSelect(builder.CreateIsNull(field.count), llvm::Constant::getNullValue(at_top->getType()),
                                at_bottom);
  };
}

Value* count_bits(const Operation& op) {
  require_same_shape(op.integers(0)->getType(), op.integer_result());
  return op.builder.CreateZExtOrTrunc(op.builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, op.value(0)),
                                      op.result_type());
}

}  // namespace

void add_bits(Translators& table) {
  table[Op::OpShiftLeftLogical] = shift(llvm::Instruction::Shl);
  table[Op::OpShiftRightLogical] = shift(llvm::Instruction::LShr);
  table[Op::OpShiftRightArithmetic] = shift(llvm::Instruction::AShr);
  table[Op::OpNot] = [](const Operation& op) { return op.builder.CreateNot(op.integers(0)); };
  table[Op::OpBitFieldInsert] = insert_field;
  table[Op::OpBitFieldSExtract] = extract_field(llvm::Instruction::AShr);
  table[Op::OpBitFieldUExtract] = extract_field(llvm::Instruction::LShr);
  table[Op::OpBitCount] = count_bits;
  table[Op::OpBitReverse] = [](const Operation& op) {
    return op.builder.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, op.integers(0));
  };
}

}  // namespace heddle::compiler::spirv
