#include "compiler/vectorise/shape.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <llvm/Analysis/SimplifyQuery.h>
#include <llvm/Analysis/ValueTracking.h>
#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using ShapeOf = llvm::function_ref<Shape(const llvm::Value*)>;

// A divisor below this splits most packs, so guessing that it does not would only add a test.
constexpr std::uint64_t least_likely_period = 32;

const Derivation unknown{Shape::varying()};

Derivation strided(llvm::APInt stride, const llvm::Type& type, bool checked, bool may_wrap) {
  const unsigned bits = type.isPointerTy() ? 64 : type.getIntegerBitWidth();
  may_wrap |= !stride.isSignedIntN(bits);
  stride = stride.sextOrTrunc(bits);
  // The tests for wrapping need a pack to span less than half of the type's range.
  if (bits < 8 || bits > 64 || stride.abs().getActiveBits() + llvm::Log2_32(max_lanes) > bits - 1) return unknown;
  return {{Shape::Kind::strided, stride.getSExtValue(), checked, may_wrap}};
}

llvm::APInt stride_of(const Shape& shape) { return {64, static_cast<std::uint64_t>(shape.stride)}; }

const llvm::APInt* constant(const llvm::Value* value) {
  const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value);
  return integer ? &integer->getValue() : nullptr;
}

Derivation with_rule(Derivation derivation, StrideRule rule, unsigned operand, bool is_signed) {
  return {derivation.shape, rule, operand, is_signed};
}

Derivation derive_address(const llvm::GetElementPtrInst& address, ShapeOf shape_of) {
  const Shape base = shape_of(address.getPointerOperand());
  llvm::APInt stride = stride_of(base);
  bool checked = base.checked;
  for (auto index = llvm::gep_type_begin(address); index != llvm::gep_type_end(address); ++index) {
    const Shape shape = shape_of(index.getOperand());
    if (shape.is_uniform()) continue;
    if (!index.getOperand()->getType()->isIntegerTy(64)) return unknown;
    stride += stride_of(shape) * index.getSequentialElementStride(address.getDataLayout());
    checked |= shape.checked;
  }
  return strided(stride, *address.getType(), checked, true);
}

bool always_follows(const llvm::BasicBlock* later, const llvm::BasicBlock* block) {
  return later == block || later == block->getSingleSuccessor();
}

// Whether every lane that computes the value goes on to access memory at that offset from a uniform address.
bool is_offset_of_access(const Instruction& value, const llvm::BasicBlock* block, ShapeOf shape_of) {
  return llvm::any_of(value.users(), [&](const llvm::User* user) {
    const auto& next = *llvm::cast<Instruction>(user);
    if (!always_follows(next.getParent(), block)) return false;
    if (llvm::getLoadStorePointerOperand(&next) == &value) return true;
    const auto is_uniform_or_it = [&](const llvm::Value* operand) {
      return operand == &value || shape_of(operand).is_uniform();
    };
    return llvm::isa<llvm::GetElementPtrInst>(next) && llvm::all_of(next.operand_values(), is_uniform_or_it) &&
           is_offset_of_access(next, block, shape_of);
  });
}

bool is_index_into_small_buffer(const llvm::CastInst& extension, const Shape& source, ShapeOf shape_of) {
  constexpr std::int64_t longest_stride = 1 << 20;  // So that a pack spans far less than what a small buffer lacks.
  return extension.getSrcTy()->isIntegerTy(32) && extension.getType()->isIntegerTy(64) &&
         std::abs(source.stride) <= longest_stride &&
         extension.getFunction()->hasFnAttribute(small_buffers_attribute) &&
         is_offset_of_access(extension, extension.getParent(), shape_of);
}

Derivation derive_cast(const llvm::CastInst& cast, ShapeOf shape_of) {
  const Shape source = shape_of(cast.getOperand(0));
  const llvm::Type& type = *cast.getType();
  switch (cast.getOpcode()) {
    case Instruction::Trunc:
      return strided(stride_of(source), type, source.checked, source.may_wrap || !cast.hasNoSignedWrap());
    case Instruction::SExt:
    case Instruction::ZExt: {
      const bool is_signed = cast.getOpcode() == Instruction::SExt || cast.hasNonNeg();
      if (source.stride != 0 && is_index_into_small_buffer(cast, source, shape_of))
        return with_rule(strided(stride_of(source), type, source.checked, false), StrideRule::index, 0, is_signed);
      const bool needs_test = source.stride != 0 && (source.may_wrap || !is_signed);
      return with_rule(strided(stride_of(source), type, source.checked || needs_test, false), StrideRule::extension, 0,
                       is_signed);
    }
    case Instruction::AddrSpaceCast:
    case Instruction::PtrToInt: return strided(stride_of(source), type, source.checked, true);
    case Instruction::IntToPtr:
      return cast.getSrcTy()->isIntegerTy(64) ? strided(stride_of(source), type, source.checked, true) : unknown;
    default: return unknown;
  }
}

// For a function that rises with its strided operand, or does so between jumps; its other operand is uniform.
Derivation derive_monotone(const Instruction& instruction, ShapeOf shape_of, bool is_signed, std::int64_t divisor) {
  const unsigned operand = instruction.isCommutative() && shape_of(instruction.getOperand(0)).is_uniform() ? 1 : 0;
  const Shape source = shape_of(instruction.getOperand(operand));
  if (!shape_of(instruction.getOperand(1 - operand)).is_uniform() || source.stride <= 0) return unknown;
  const llvm::APInt stride = divisor == 0 ? llvm::APInt(64, 0) : stride_of(source).sdiv(divisor);
  return with_rule(strided(stride, *instruction.getType(), true, !is_signed), StrideRule::monotone, operand, is_signed);
}

// Whether a mask probably has its low bits set, rather than clear; nothing if they are known to be mixed.
std::optional<bool> guess_low_bits(const llvm::Value* mask, unsigned opcode, std::int64_t stride) {
  using namespace llvm::PatternMatch;
  if (const llvm::APInt* number = constant(mask)) {
    const auto magnitude = static_cast<std::uint64_t>(std::abs(stride));
    const std::uint64_t moving = llvm::bit_ceil(magnitude * least_likely_period / 2) - (magnitude & -magnitude);
    const std::uint64_t set = static_cast<std::uint64_t>(number->getSExtValue()) & moving;
    return set == 0 || set == moving ? std::optional(set != 0) : std::nullopt;
  }
  return opcode == Instruction::And && !match(mask, m_Neg(m_Value())) && !match(mask, m_Not(m_Value())) &&
         !match(mask, m_Shl(m_Value(), m_Value()));
}

// For `&`, `|` and `^` with a uniform operand, which keep, fix or flip the bits that differ between lanes.
Derivation derive_bitwise(const llvm::BinaryOperator& operation, ShapeOf shape_of) {
  const unsigned operand = shape_of(operation.getOperand(0)).is_uniform() ? 1 : 0;
  const Shape source = shape_of(operation.getOperand(operand));
  const llvm::Value* mask = operation.getOperand(1 - operand);
  const llvm::Type& type = *operation.getType();
  const unsigned opcode = operation.getOpcode();
  if (!shape_of(mask).is_uniform()) return unknown;
  if (opcode == Instruction::Xor && constant(mask) && constant(mask)->isAllOnes())
    return strided(-stride_of(source), type, source.checked, source.may_wrap);
  const std::optional<bool> are_set = guess_low_bits(mask, opcode, source.stride);
  if (!are_set) return unknown;
  const bool keeps = *are_set == (opcode == Instruction::And);
  const llvm::APInt stride = stride_of(source) * std::uint64_t(keeps ? 1 : opcode == Instruction::Xor ? -1 : 0);
  return with_rule(strided(stride, type, true, true), *are_set ? StrideRule::set_bits : StrideRule::clear_bits, operand,
                   false);
}

Derivation derive_arithmetic(const llvm::BinaryOperator& operation, ShapeOf shape_of) {
  const Shape left = shape_of(operation.getOperand(0));
  const Shape right = shape_of(operation.getOperand(1));
  const llvm::APInt* number = constant(operation.getOperand(1));
  const bool has_short_period = number && number->ult(least_likely_period);
  const auto linear = [&](const llvm::APInt& stride, bool is_exact) {
    return strided(stride, *operation.getType(), left.checked || right.checked,
                   left.may_wrap || right.may_wrap || !is_exact);
  };
  const unsigned opcode = operation.getOpcode();
  switch (opcode) {
    case Instruction::Add: return linear(stride_of(left) + stride_of(right), operation.hasNoSignedWrap());
    case Instruction::Sub: return linear(stride_of(left) - stride_of(right), operation.hasNoSignedWrap());
    case Instruction::Or:
      if (!llvm::cast<llvm::PossiblyDisjointInst>(operation).isDisjoint()) return derive_bitwise(operation, shape_of);
      return linear(stride_of(left) + stride_of(right), true);
    case Instruction::Mul:
      return number ? linear(stride_of(left) * number->sextOrTrunc(64), operation.hasNoSignedWrap()) : unknown;
    case Instruction::Shl:
      return number && number->ult(64) ? linear(stride_of(left).shl(*number), operation.hasNoSignedWrap()) : unknown;
    case Instruction::AShr:
    case Instruction::LShr: {
      if (!number || number->uge(63)) return unknown;
      const std::int64_t divisor = std::int64_t{1} << number->getZExtValue();
      const bool divides = left.stride % divisor == 0;
      if (!divides && divisor / left.stride < std::int64_t{least_likely_period}) return unknown;
      return derive_monotone(operation, shape_of, opcode == Instruction::AShr, divides ? divisor : 0);
    }
    case Instruction::And:
    case Instruction::Xor: return derive_bitwise(operation, shape_of);
    case Instruction::SRem:
    case Instruction::URem:
      return has_short_period ? unknown : derive_monotone(operation, shape_of, opcode == Instruction::SRem, 1);
    case Instruction::SDiv:
    case Instruction::UDiv:
      return has_short_period ? unknown : derive_monotone(operation, shape_of, opcode == Instruction::SDiv, 0);
    default: return unknown;
  }
}

Derivation derive_select(const llvm::SelectInst& select, ShapeOf shape_of) {
  const Shape if_true = shape_of(select.getTrueValue());
  const Shape if_false = shape_of(select.getFalseValue());
  if (shape_of(select.getCondition()).is_uniform()) return {either(if_true, if_false)};
  // As in `i == last ? 0 : i + 1`. With a stride on both sides, the lanes may all take either.
  const unsigned operand = if_true.is_strided() ? 1 : 2;
  Shape shape = shape_of(select.getOperand(operand));
  if (!shape.is_strided() || shape.stride == 0) return unknown;
  shape.checked = true;
  shape.may_wrap = true;
  return {shape, StrideRule::choice, operand};
}

// The pack is one sub-group, so only a shuffle of different values from different lanes tells its lanes apart.
Derivation derive_across_lanes(const Instruction& primitive, ShapeOf shape_of) {
  const bool shuffles = is_call_of(primitive, primitive::shuffle) || is_call_of(primitive, primitive::shuffle_long);
  const auto is_uniform = [&](unsigned operand) { return shape_of(primitive.getOperand(operand)).is_uniform(); };
  return !shuffles || is_uniform(0) || is_uniform(1) ? Derivation{} : unknown;
}

}  // namespace

Shape either(const Shape& a, const Shape& b) {
  if (a.is_varying() || b.is_varying() || a.stride != b.stride) return Shape::varying();
  return {std::max(a.kind, b.kind), a.stride, a.checked || b.checked, a.may_wrap || b.may_wrap};
}

// A pack spans less than half of the range.
bool may_wrap_in_idle_lanes(const Instruction& extension, const Shape& shape) {
  const llvm::Value* narrow = extension.getOperand(0);
  const bool is_not_negative = llvm::isa<llvm::ZExtInst>(extension) ||
                               llvm::isKnownNonNegative(narrow, llvm::SimplifyQuery(extension.getDataLayout()));
  return shape.stride < 0 || (shape.stride > 0 && !is_not_negative);
}

bool acts_once_per_lane(const Instruction& instruction) {
  if (llvm::isa<llvm::FenceInst>(instruction)) return false;
  if (instruction.isAtomic()) return true;
  // Between barriers nothing else can change a group's local or private memory, volatile or not.
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    const unsigned space = llvm::getLoadStoreAddressSpace(&instruction);
    return instruction.isVolatile() && space != local_space && space != private_space;
  }
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call && !call->onlyReadsMemory() && !call->isConvergent() &&
         !llvm::isa<llvm::MemSetInst, llvm::MemCpyInst>(call);
}

Derivation derive_shape(const Instruction& instruction, ShapeOf shape_of) {
  const llvm::Type& type = *instruction.getType();
  if (acts_once_per_lane(instruction)) return unknown;
  if (is_call_of(instruction, all_lanes_marker)) return {};
  if (joins_sub_group(instruction)) return derive_across_lanes(instruction, shape_of);
  if (is_call_of(instruction, lane_marker))
    return shape_of(instruction.getOperand(0)).is_uniform() ? strided({64, 1}, type, false, false) : unknown;

  const auto any_operand = [&](auto test) {
    return llvm::any_of(instruction.operand_values(), [&](const llvm::Value* value) { return test(shape_of(value)); });
  };
  if (!any_operand([](const Shape& shape) { return !shape.is_uniform(); })) return {};
  if (!type.isIntOrPtrTy()) return unknown;

  if (const llvm::MDNode* hint = instruction.getMetadata(stride_hint)) {
    const llvm::APInt& stride = llvm::mdconst::extract<llvm::ConstantInt>(hint->getOperand(0))->getValue();
    return with_rule(strided(stride, type, true, true), StrideRule::observed, 0, false);
  }
  if (const auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction)) return derive_select(*select, shape_of);
  if (any_operand([](const Shape& shape) { return shape.is_varying(); })) return unknown;

  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
    return derive_address(*address, shape_of);
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) return derive_cast(*cast, shape_of);
  if (llvm::isa<llvm::FreezeInst>(instruction)) {
    Shape shape = shape_of(instruction.getOperand(0));
    shape.may_wrap = true;
    return {shape};
  }
  const auto* bound = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction);
  const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction);
  if (!bound && !operation) return unknown;
  // Anything computed from values that are probably uniform is probably uniform.
  if (!any_operand([](const Shape& shape) { return shape.stride != 0; })) return strided({64, 0}, type, true, false);
  return bound ? derive_monotone(instruction, shape_of, bound->isSigned(), 1) : derive_arithmetic(*operation, shape_of);
}

}  // namespace heddle::compiler
