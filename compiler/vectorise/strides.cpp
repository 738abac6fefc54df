#include "compiler/vectorise/strides.h"

#include <llvm/IR/PatternMatch.h>

#include <cassert>

#include "compiler/ir/uses.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

llvm::Constant* span(const Pack& pack, const llvm::Value* original) {
  return llvm::ConstantInt::getSigned(original->getType(), pack.divergence.shape(original).stride * (pack.lanes - 1));
}

bool all_lanes_use(const Pack& pack, const llvm::Instruction& instruction) {
  return pack.is_full() && !pack.divergence.is_speculated(&instruction);
}

// The instruction on scalar operands. Lane 0 may be inactive, so the promises that it makes of its operands are void.
llvm::Value* evaluate(Pack& pack, const llvm::Instruction& instruction, const llvm::Value* replaced = nullptr,
                      llvm::Value* replacement = nullptr) {
  const auto operand = [&](llvm::Value* value) { return value == replaced ? replacement : pack.first(value); };
  const auto* disjoint = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&instruction);
  if (disjoint && disjoint->isDisjoint())
    return pack.builder.CreateAdd(operand(instruction.getOperand(0)), operand(instruction.getOperand(1)));
  if (llvm::isa<llvm::ZExtInst>(instruction) && instruction.hasNonNeg())
    return pack.builder.CreateSExt(operand(instruction.getOperand(0)), instruction.getType());
  llvm::Instruction* copy = pack.copy(instruction, operand);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUBImplyingAttrsAndMetadata();
  // With every lane active, lane 0 is a real work-item; its promises let LLVM turn indices into pointer steps.
  if (all_lanes_use(pack, instruction) && !replaced && !pack.divergence.shape(&instruction).checked)
    copy->copyIRFlags(&instruction);
  return copy;
}

// Only active lanes promise not to overflow, so one of those is extended, and lane 0 is found from it.
llvm::Value* extend_from_active_lane(Pack& pack, const llvm::Instruction& extension, bool is_signed) {
  llvm::IRBuilder<>& builder = pack.builder;
  llvm::Value* source = extension.getOperand(0);
  llvm::Value* lane =
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, pack.mask_bits(pack.mask), builder.getTrue());
  llvm::Value* gain =
      builder.CreateMul(builder.CreateZExtOrTrunc(lane, extension.getType()),
                        llvm::ConstantInt::getSigned(extension.getType(), pack.divergence.shape(source).stride));
  llvm::Value* own = builder.CreateAdd(pack.first(source), builder.CreateTrunc(gain, source->getType()));
  return builder.CreateSub(builder.CreateIntCast(own, extension.getType(), is_signed), gain);
}

llvm::Value* does_not_wrap(Pack& pack, llvm::Instruction& instruction, const Derivation& derivation) {
  llvm::Value* original = instruction.getOperand(derivation.operand);
  const bool is_signed = derivation.is_signed;
  const Shape shape = pack.divergence.shape(original);
  if (shape.stride == 0 || (is_signed && !shape.may_wrap && all_lanes_use(pack, instruction)))
    return pack.builder.getTrue();
  llvm::Value* first = pack.first(original);
  llvm::Value* last = pack.builder.CreateAdd(first, span(pack, original));
  if (shape.stride < 0) std::swap(first, last);
  return is_signed ? pack.builder.CreateICmpSLT(first, last) : pack.builder.CreateICmpULT(first, last);
}

llvm::Value* ends_agree(Pack& pack, llvm::Instruction& instruction, unsigned operand, llvm::Value* first) {
  llvm::IRBuilder<>& builder = pack.builder;
  llvm::Value* source = instruction.getOperand(operand);
  llvm::Value* last = evaluate(pack, instruction, source, builder.CreateAdd(pack.first(source), span(pack, source)));
  return builder.CreateICmpEQ(builder.CreateSub(last, first), span(pack, &instruction));
}

// The lanes share every bit above the highest in which the two ends differ, and every bit below the stride's lowest.
llvm::Value* mask_covers_lanes(Pack& pack, llvm::Instruction& instruction, const Derivation& derivation) {
  llvm::IRBuilder<>& builder = pack.builder;
  llvm::Value* source = instruction.getOperand(derivation.operand);
  llvm::Value* mask = pack.first(instruction.getOperand(1 - derivation.operand));
  if (derivation.rule == StrideRule::clear_bits) mask = builder.CreateNot(mask);
  const auto stride = static_cast<std::uint64_t>(pack.divergence.shape(source).stride);
  mask = builder.CreateOr(mask, (stride & -stride) - 1);
  llvm::Value* above = builder.CreateAdd(mask, llvm::ConstantInt::get(mask->getType(), 1));
  llvm::Value* first = pack.first(source);
  return builder.CreateICmpULE(builder.CreateXor(first, builder.CreateAdd(first, span(pack, source))),
                               builder.CreateAnd(mask, builder.CreateNot(above)));
}

void follow_choice(Pack& pack, llvm::SelectInst& select, unsigned operand, PackValue& value) {
  llvm::IRBuilder<>& builder = pack.builder;
  llvm::Value* condition = builder.CreateFreeze(pack.components(select.getCondition()).front());
  const auto all_take = [&](unsigned side) {
    llvm::Value* others = builder.CreateAnd(pack.mask, side == 1 ? builder.CreateNot(condition) : condition);
    return builder.CreateAnd(builder.CreateNot(pack.any(others)), pack.holds(select.getOperand(side)));
  };
  value.first = pack.first(select.getOperand(operand));
  value.holds = all_take(operand);
  llvm::Value* other = select.getOperand(3 - operand);
  if (pack.divergence.shape(other).stride != pack.divergence.shape(&select).stride) return;
  value.first = builder.CreateSelect(value.holds, value.first, pack.first(other));
  value.holds = builder.CreateOr(value.holds, all_take(3 - operand));
}

void observe(Pack& pack, std::int64_t stride, PackValue& value) {
  llvm::IRBuilder<>& builder = pack.builder;
  llvm::Value* lanes = builder.CreateFreeze(value.components.front());
  value.first = builder.CreateExtractElement(lanes, std::uint64_t{0});
  llvm::Type* type = value.first->getType();
  llvm::Value* expected = type->isPointerTy()
                              ? builder.CreatePtrAdd(value.first, pack.lane_multiples(builder.getInt64Ty(), stride))
                              : builder.CreateAdd(pack.splat(value.first), pack.lane_multiples(type, stride));
  value.holds = builder.CreateNot(pack.any(builder.CreateAnd(pack.mask, builder.CreateICmpNE(lanes, expected))));
}

// A comparison of what rises evenly with a uniform bound is decided by the two ends of the pack. Null for any other.
llvm::Value* ends_give(Pack& pack, const llvm::ICmpInst& test, bool outcome) {
  llvm::IRBuilder<>& builder = pack.builder;
  const unsigned side = pack.is_uniform(test.getOperand(0)) ? 1 : 0;
  llvm::Value* moving = test.getOperand(side);
  const Shape shape = pack.divergence.shape(moving);
  if (!shape.is_strided() || shape.stride == 0 || !moving->getType()->isIntegerTy() ||
      !pack.is_uniform(test.getOperand(1 - side)))
    return nullptr;
  llvm::CmpInst::Predicate predicate = outcome ? test.getPredicate() : test.getInversePredicate();
  if (side == 1) predicate = llvm::CmpInst::getSwappedPredicate(predicate);
  if (predicate == llvm::CmpInst::ICMP_EQ) return nullptr;
  llvm::Value* lowest = builder.CreateFreeze(pack.first(moving));
  llvm::Value* highest = builder.CreateAdd(lowest, span(pack, moving));
  if (shape.stride < 0) std::swap(lowest, highest);
  llvm::Value* bound = builder.CreateFreeze(pack.first(test.getOperand(1 - side)));
  if (predicate == llvm::CmpInst::ICMP_NE)
    return builder.CreateAnd(pack.holds(moving), builder.CreateICmpUGT(builder.CreateSub(bound, lowest),
                                                                       builder.CreateSub(highest, lowest)));
  const bool bounds_above = llvm::ICmpInst::isLT(predicate) || llvm::ICmpInst::isLE(predicate);
  llvm::Value* are_in_order =
      builder.CreateICmp(test.isSigned() ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT, lowest, highest);
  return builder.CreateAnd(builder.CreateAnd(pack.holds(moving), are_in_order),
                           builder.CreateICmp(predicate, bounds_above ? highest : lowest, bound));
}

llvm::Value* all_give(Pack& pack, llvm::Value* condition, bool outcome) {
  using namespace llvm::PatternMatch;
  llvm::IRBuilder<>& builder = pack.builder;
  if (pack.is_uniform(condition))
    return builder.CreateICmpEQ(builder.CreateFreeze(pack.first(condition)), builder.getInt1(outcome));
  llvm::Value* left = nullptr;
  llvm::Value* right = nullptr;
  if (match(condition, m_Not(m_Value(left)))) return all_give(pack, left, !outcome);
  if (outcome ? match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
              : match(condition, m_LogicalOr(m_Value(left), m_Value(right)))) {
    llvm::Value* first = all_give(pack, left, outcome);
    return builder.CreateAnd(first, all_give(pack, right, outcome));
  }
  if (const auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition))
    if (llvm::Value* decided = ends_give(pack, *test, outcome)) return decided;
  llvm::Value* lanes = builder.CreateFreeze(pack.components(condition).front());
  return builder.CreateNot(pack.any(builder.CreateAnd(pack.mask, outcome ? builder.CreateNot(lanes) : lanes)));
}

}  // namespace

llvm::Value* holds_in_all_lanes(Pack& pack, llvm::Value* condition) { return all_give(pack, condition, true); }

void follow_stride(Pack& pack, llvm::Instruction& instruction, PackValue& value) {
  assert(pack.divergence.shape(&instruction).is_strided() && value.components.size() == 1);
  llvm::IRBuilder<>& builder = pack.builder;
  const Derivation derivation = pack.divergence.derivation(instruction);
  if (derivation.rule == StrideRule::observed) return observe(pack, derivation.shape.stride, value);
  if (derivation.rule == StrideRule::choice)
    return follow_choice(pack, llvm::cast<llvm::SelectInst>(instruction), derivation.operand, value);

  const bool is_index = derivation.rule == StrideRule::index;
  const bool is_promised = (is_index || derivation.rule == StrideRule::extension) && derivation.is_signed &&
                           !pack.divergence.shape(instruction.getOperand(0)).may_wrap;
  const bool needs_active_lane = is_promised ? may_wrap_in_idle_lanes(instruction, derivation.shape) : is_index;
  const bool extends_exactly =
      is_index || (is_promised && !(needs_active_lane && pack.divergence.is_speculated(&instruction)));
  if (is_call_of(instruction, lane_marker))
    value.first = pack.first(instruction.getOperand(0));
  else if (extends_exactly && needs_active_lane && !pack.has_first_lane())
    value.first = extend_from_active_lane(pack, instruction, derivation.is_signed);
  else
    value.first = evaluate(pack, instruction);
  if (!pack.divergence.shape(&instruction).checked) return;
  value.holds = builder.getTrue();
  const auto require = [&](llvm::Value* condition) { value.holds = builder.CreateAnd(condition, value.holds); };
  for (const llvm::Value* operand : instruction.operand_values()) require(pack.holds(operand));
  if (derivation.rule == StrideRule::linear || extends_exactly) return;
  if (derivation.rule == StrideRule::set_bits || derivation.rule == StrideRule::clear_bits)
    return require(mask_covers_lanes(pack, instruction, derivation));
  require(does_not_wrap(pack, instruction, derivation));
  if (derivation.rule == StrideRule::monotone) require(ends_agree(pack, instruction, derivation.operand, value.first));
}

}  // namespace heddle::compiler
