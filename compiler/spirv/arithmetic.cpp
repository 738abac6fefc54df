// Arithmetic, comparisons and logic.
#include <llvm/ADT/FloatingPointMode.h>

#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;
using Accessor = Value* (Operation::*)(std::size_t) const;

std::pair<Value*, Value*> two_alike(const Operation& op, Accessor accessor) {
  Value* first = (op.*accessor)(0);
  return {first, op.value(1, first->getType())};
}

Translator binary(llvm::Instruction::BinaryOps opcode, Accessor accessor) {
  return [=](const Operation& op) {
    const auto [a, b] = two_alike(op, accessor);
    Value* result = op.builder.CreateBinOp(opcode, a, b);
    if (auto* made = llvm::dyn_cast<llvm::Instruction>(result);
        made && op.decorations().may_contract && llvm::isa<llvm::FPMathOperator>(made))
      made->setHasAllowContract(true);
    return result;
  };
}

Translator comparison(llvm::CmpInst::Predicate predicate, Accessor accessor) {
  return [=](const Operation& op) {
    const auto [a, b] = two_alike(op, accessor);
    return op.builder.CreateCmp(predicate, a, b);
  };
}

// A remainder with the divisor's sign.
Value* signed_modulus(const Operation& op) {
  const auto [a, b] = two_alike(op, &Operation::integers);
  Value* remainder = op.builder.CreateSRem(a, b);
  Value* is_not_zero = op.builder.CreateIsNotNull(remainder);
  Value* wraps = op.builder.CreateAnd(is_not_zero, op.builder.CreateIsNeg(op.builder.CreateXor(remainder, b)));
  return op.builder.CreateSelect(wraps, op.builder.CreateAdd(remainder, b), remainder);
}

Value* real_remainder(const Operation& op) {
  const auto [a, b] = two_alike(op, &Operation::reals);
  return call_builtin(op.builder, "fmod", a->getType(), {signed_argument(a), signed_argument(b)});
}

Value* real_modulus(const Operation& op) {
  Value* remainder = real_remainder(op);
  Value* signed_alike = op.builder.CreateCopySign(remainder, op.value(1));
  Value* wraps = op.builder.CreateFCmpONE(remainder, signed_alike);
  return op.builder.CreateSelect(wraps, op.builder.CreateFAdd(remainder, op.value(1)), signed_alike);
}

Value* fold_components(const Operation& op, llvm::Instruction::BinaryOps opcode, Value* vector) {
  Value* result = op.component(vector, 0);
  for (unsigned i = 1; i < components_in(vector->getType()); ++i)
    result = op.builder.CreateBinOp(opcode, result, op.component(vector, i));
  return result;
}

Value* real_dot(const Operation& op) {
  const auto [a, b] = two_alike(op, &Operation::reals);
  const std::array arguments{signed_argument(a), signed_argument(b)};
  if (has_builtin("dot", arguments)) return call_builtin(op.builder, "dot", a->getType()->getScalarType(), arguments);
  return fold_components(op, llvm::Instruction::FAdd, op.builder.CreateFMul(a, b));
}

Translator integer_dot(bool is_first_signed, bool is_second_signed, bool accumulates) {
  return [=](const Operation& op) {
    llvm::Type* sum_type = op.integer_result();
    require(!sum_type->isVectorTy(), "the result is not a scalar");
    const auto widen = [&](Value* factor, bool is_signed) {
      if (!factor->getType()->isVectorTy()) {
        require(factor->getType()->isIntegerTy(32), "a packed vector has 32 bits");
        factor = op.builder.CreateBitCast(factor, vector_of(op.builder.getInt8Ty(), 4));
      }
      return op.builder.CreateIntCast(factor, factor->getType()->getWithNewType(sum_type), is_signed);
    };
    const auto [a, b] = two_alike(op, &Operation::integers);
    Value* first = widen(a, is_first_signed);
    Value* sum = fold_components(op, llvm::Instruction::Add, op.builder.CreateMul(first, widen(b, is_second_signed)));
    if (!accumulates) return sum;
    return op.builder.CreateBinaryIntrinsic(is_first_signed ? llvm::Intrinsic::sadd_sat : llvm::Intrinsic::uadd_sat,
                                            sum, op.value(2, sum_type));
  };
}

// The result is a struct of what `opcode` gives and what `overflow` does.
Translator with_overflow(llvm::Instruction::BinaryOps opcode,
                         Value* (*overflow)(llvm::IRBuilder<>& builder, Value* a, Value* b)) {
  return [=](const Operation& op) {
    const auto [a, b] = two_alike(op, &Operation::integers);
    Value* pair = llvm::Constant::getNullValue(llvm::StructType::get(a->getType(), a->getType()));
    pair = op.builder.CreateInsertValue(pair, op.builder.CreateBinOp(opcode, a, b), 0);
    return op.builder.CreateInsertValue(pair, overflow(op.builder, a, b), 1);
  };
}

Value* carry(llvm::IRBuilder<>& builder, Value* a, Value* b) {
  return builder.CreateZExt(builder.CreateICmpULT(builder.CreateAdd(a, b), a), a->getType());
}

Value* borrow(llvm::IRBuilder<>& builder, Value* a, Value* b) {
  return builder.CreateZExt(builder.CreateICmpULT(a, b), a->getType());
}

template <bool is_signed>
Value* high_product(llvm::IRBuilder<>& builder, Value* a, Value* b) {
  return call_builtin(builder, "mul_hi", a->getType(), {number_argument(a, is_signed), number_argument(b, is_signed)});
}

Translator compare_size_to_infinity(llvm::CmpInst::Predicate predicate) {
  return [=](const Operation& op) {
    Value* size = op.builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, op.reals(0));
    return op.builder.CreateFCmp(predicate, size, llvm::ConstantFP::getInfinity(size->getType()));
  };
}

Value* as_bits(const Operation& op, Value* numbers) {
  llvm::Type* type = numbers->getType();
  return op.builder.CreateBitCast(numbers, type->getWithNewType(op.builder.getIntNTy(type->getScalarSizeInBits())));
}

// Clang gives it floats after an atomic exchange of one.
Value* equal_bits(const Operation& op) {
  const auto [a, b] = two_alike(op, &Operation::numbers);
  Value* first = as_bits(op, a);
  return op.builder.CreateICmpEQ(first, as_bits(op, b));
}

// Clang gives it the integers of OpenCL C's any and all, whose top bits count.
Translator vote_of_components(llvm::Instruction::BinaryOps opcode) {
  return [=](const Operation& op) {
    const bool is_boolean = op.value(0)->getType()->isIntOrIntVectorTy(1);
    return fold_components(op, opcode, is_boolean ? op.value(0) : op.builder.CreateIsNeg(op.integers(0)));
  };
}

Value* selection(const Operation& op) {
  Value* condition = op.booleans(0);
  if (condition->getType()->isVectorTy()) require_same_shape(condition->getType(), op.result_type());
  return op.builder.CreateSelect(condition, op.value(1, op.result_type()), op.value(2, op.result_type()));
}

Value* vector_times_scalar(const Operation& op) {
  llvm::Type* type = op.reals(0)->getType();
  return op.builder.CreateFMul(op.value(0), op.splat(op.value(1, type->getScalarType()), type));
}

void add_operators(Translators& table) {
  using enum llvm::Instruction::BinaryOps;
  using Entries = std::initializer_list<std::pair<Op, llvm::Instruction::BinaryOps>>;
  for (const auto& [op, opcode] : Entries{{Op::OpIAdd, Add},
                                          {Op::OpISub, Sub},
                                          {Op::OpIMul, Mul},
                                          {Op::OpUDiv, UDiv},
                                          {Op::OpSDiv, SDiv},
                                          {Op::OpUMod, URem},
                                          {Op::OpSRem, SRem},
                                          {Op::OpBitwiseAnd, And},
                                          {Op::OpBitwiseOr, Or},
                                          {Op::OpBitwiseXor, Xor}})
    table[op] = binary(opcode, &Operation::integers);
  for (const auto& [op, opcode] :
       Entries{{Op::OpFAdd, FAdd}, {Op::OpFSub, FSub}, {Op::OpFMul, FMul}, {Op::OpFDiv, FDiv}})
    table[op] = binary(opcode, &Operation::reals);
  table[Op::OpLogicalAnd] = binary(And, &Operation::booleans);
  table[Op::OpLogicalOr] = binary(Or, &Operation::booleans);
  table[Op::OpLogicalNot] = [](const Operation& op) { return op.builder.CreateNot(op.booleans(0)); };
  table[Op::OpAll] = vote_of_components(And);
  table[Op::OpAny] = vote_of_components(Or);
  table[Op::OpSNegate] = [](const Operation& op) { return op.builder.CreateNeg(op.integers(0)); };
  table[Op::OpFNegate] = [](const Operation& op) { return op.builder.CreateFNeg(op.reals(0)); };
  table[Op::OpIAddCarry] = with_overflow(Add, carry);
  table[Op::OpISubBorrow] = with_overflow(Sub, borrow);
  table[Op::OpUMulExtended] = with_overflow(Mul, high_product<false>);
  table[Op::OpSMulExtended] = with_overflow(Mul, high_product<true>);
}

void add_comparisons(Translators& table) {
  using enum llvm::CmpInst::Predicate;
  using Entries = std::initializer_list<std::pair<Op, llvm::CmpInst::Predicate>>;
  // clang-format off
  for (const auto& [op, predicate] : Entries{
           {Op::OpINotEqual, ICMP_NE},
           {Op::OpUGreaterThan, ICMP_UGT}, {Op::OpSGreaterThan, ICMP_SGT},
           {Op::OpUGreaterThanEqual, ICMP_UGE}, {Op::OpSGreaterThanEqual, ICMP_SGE},
           {Op::OpULessThan, ICMP_ULT}, {Op::OpSLessThan, ICMP_SLT},
           {Op::OpULessThanEqual, ICMP_ULE}, {Op::OpSLessThanEqual, ICMP_SLE}})
    table[op] = comparison(predicate, &Operation::integers);
  for (const auto& [op, predicate] : Entries{
           {Op::OpFOrdEqual, FCMP_OEQ}, {Op::OpFUnordEqual, FCMP_UEQ},
           {Op::OpFOrdNotEqual, FCMP_ONE}, {Op::OpFUnordNotEqual, FCMP_UNE},
           {Op::OpFOrdLessThan, FCMP_OLT}, {Op::OpFUnordLessThan, FCMP_ULT},
           {Op::OpFOrdGreaterThan, FCMP_OGT}, {Op::OpFUnordGreaterThan, FCMP_UGT},
           {Op::OpFOrdLessThanEqual, FCMP_OLE}, {Op::OpFUnordLessThanEqual, FCMP_ULE},
           {Op::OpFOrdGreaterThanEqual, FCMP_OGE}, {Op::OpFUnordGreaterThanEqual, FCMP_UGE},
           {Op::OpOrdered, FCMP_ORD}, {Op::OpUnordered, FCMP_UNO}, {Op::OpLessOrGreater, FCMP_ONE}})
    table[op] = comparison(predicate, &Operation::reals);
  // clang-format on
  table[Op::OpIEqual] = equal_bits;
  table[Op::OpLogicalEqual] = comparison(ICMP_EQ, &Operation::booleans);
  table[Op::OpLogicalNotEqual] = comparison(ICMP_NE, &Operation::booleans);
  table[Op::OpPtrEqual] = comparison(ICMP_EQ, &Operation::pointer);
  table[Op::OpPtrNotEqual] = comparison(ICMP_NE, &Operation::pointer);
  table[Op::OpIsNan] = [](const Operation& op) { return op.builder.CreateFCmpUNO(op.reals(0), op.reals(0)); };
  table[Op::OpIsInf] = compare_size_to_infinity(FCMP_OEQ);
  table[Op::OpIsFinite] = compare_size_to_infinity(FCMP_ONE);
  table[Op::OpIsNormal] = [](const Operation& op) { return op.builder.createIsFPClass(op.reals(0), llvm::fcNormal); };
  table[Op::OpSignBitSet] = [](const Operation& op) { return op.builder.CreateIsNeg(as_bits(op, op.reals(0))); };
}

}  // namespace

void add_arithmetic(Translators& table) {
  add_operators(table);
  add_comparisons(table);
  table[Op::OpSMod] = signed_modulus;
  table[Op::OpFRem] = real_remainder;
  table[Op::OpFMod] = real_modulus;
  table[Op::OpVectorTimesScalar] = vector_times_scalar;
  table[Op::OpSelect] = selection;
  table[Op::OpDot] = real_dot;
  table[Op::OpSDot] = integer_dot(true, true, false);
  table[Op::OpUDot] = integer_dot(false, false, false);
  table[Op::OpSUDot] = integer_dot(true, false, false);
  table[Op::OpSDotAccSat] = integer_dot(true, true, true);
  table[Op::OpUDotAccSat] = integer_dot(false, false, true);
  table[Op::OpSUDotAccSat] = integer_dot(true, false, true);
}

}  // namespace heddle::compiler::spirv
