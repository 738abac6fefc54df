#include "compiler/kernel/intervals.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/uses.h"
#include "compiler/kernel_info.h"
#include "compiler/launch_block.h"
#include "compiler/primitives.h"

namespace heddle::compiler {

using llvm::Instruction;
using llvm::Value;
using Step = Intervals::Step;

Intervals::Intervals(llvm::Function& entry) : block_(*entry.getArg(0)), dominators_(entry), loops_(dominators_) {}

Step Intervals::of(const Value* value) {
  const llvm::Type* type = value->getType();
  if (!type->isIntegerTy() || type->getIntegerBitWidth() > 64) return unknown;
  const auto bits = static_cast<std::uint8_t>(type->getIntegerBitWidth());
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(value)) return number(known->getSExtValue());
  const auto* instruction = llvm::dyn_cast<Instruction>(value);
  // A value that is met again while it is being translated may be anything.
  const auto [found, is_new] = values_.try_emplace(value, step({any, bits}));
  if (!is_new || !instruction) return found->second;
  const Step translated = translate(*instruction, bits);
  return values_[value] = translated;
}

Step Intervals::step(IntervalProgram::Operation operation) {
  const auto key = std::tuple(operation.op, operation.bits, operation.is_unsigned, operation.a, operation.b,
                              operation.c, operation.value);
  if (const auto found = shared_.find(key); found != shared_.end()) return found->second;
  if (program_.steps.size() == IntervalProgram::most_steps) return unknown;
  program_.steps.push_back(operation);
  return shared_[key] = static_cast<Step>(program_.steps.size() - 1);
}

Step Intervals::number(std::int64_t value) { return step({.op = constant, .value = value}); }

Step Intervals::apply(IntervalProgram::Op op, std::uint8_t bits, Step a, Step b, bool is_unsigned) {
  return step({.op = op, .bits = bits, .is_unsigned = is_unsigned, .a = a, .b = b});
}

Step Intervals::translate(const Instruction& instruction, std::uint8_t bits) {
  const auto operand = [&](unsigned index) { return of(instruction.getOperand(index)); };
  const auto binary = [&](IntervalProgram::Op op, bool is_unsigned = false) {
    const Step first = operand(0);
    return apply(op, bits, first, operand(1), is_unsigned);
  };
  switch (instruction.getOpcode()) {
    case Instruction::Add: return binary(add);
    case Instruction::Sub: return binary(subtract);
    case Instruction::Mul: return binary(multiply);
    case Instruction::SDiv: return binary(divide);
    case Instruction::UDiv: return binary(divide, true);
    case Instruction::SRem: return binary(remainder);
    case Instruction::URem: return binary(remainder, true);
    case Instruction::Shl: return binary(shift_left);
    case Instruction::AShr: return binary(shift_right);
    case Instruction::LShr: return binary(shift_right, true);
    case Instruction::And: return binary(bit_and);
    case Instruction::Or:
    case Instruction::Xor: return binary(bit_or);
    case Instruction::Freeze:
    case Instruction::SExt:
    case Instruction::Trunc: return apply(hull, bits, operand(0), operand(0));
    case Instruction::ZExt:
      return step({.op = zero_extend,
                   .bits = bits,
                   .a = operand(0),
                   .value = instruction.getOperand(0)->getType()->getIntegerBitWidth()});
    case Instruction::Select:
      return step({.op = choice, .bits = bits, .a = operand(0), .b = operand(1), .c = operand(2)});
    case Instruction::ICmp: return of_comparison(llvm::cast<llvm::ICmpInst>(instruction));
    case Instruction::Load: return of_load(instruction, bits);
    case Instruction::PHI: return of_phi(llvm::cast<llvm::PHINode>(instruction), bits);
    default: break;
  }
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction))
    return binary(extreme->isMin() ? minimum : maximum, !extreme->isSigned());
  return of_id(instruction).value_or(step({any, bits}));
}

Step Intervals::of_comparison(const llvm::ICmpInst& compare) {
  const Value *left = compare.getOperand(0), *right = compare.getOperand(1);
  if (!left->getType()->isIntegerTy() || left->getType()->getIntegerBitWidth() > 64) return step({any, 1});
  const llvm::CmpInst::Predicate predicate = compare.getPredicate();
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isLE(predicate)) std::swap(left, right);
  const Step first = of(left);
  const Step test = apply(compare.isEquality() ? equal : less, 1, first, of(right), compare.isUnsigned());
  const bool is_inverse = predicate == llvm::CmpInst::ICMP_NE || compare.isNonStrictPredicate();
  return is_inverse ? apply(equal, 1, test, number(0)) : test;
}

Step Intervals::of_load(const Instruction& load, std::uint8_t bits) {
  const std::optional<std::int64_t> offset = load.getOperand(0)->getPointerOffsetFrom(&block_, load.getDataLayout());
  const bool is_field = offset && bits >= 8 && llvm::isPowerOf2_32(bits) && *offset >= 0 &&
                        static_cast<std::uint64_t>(*offset) + bits / 8 <= block_.getDereferenceableBytes();
  return step({.op = is_field ? field : any, .bits = bits, .value = is_field ? *offset : 0});
}

std::optional<Step> Intervals::of_id(const Instruction& call) {
  const auto header_in = [&](std::size_t extent, std::uint64_t dimension) {
    return step({.op = field, .value = static_cast<std::int64_t>(extent + dimension * sizeof(std::uint64_t))});
  };
  const auto header = [&](std::size_t extent) {
    return header_in(extent, llvm::cast<llvm::ConstantInt>(call.getOperand(0))->getLimitedValue(2));
  };
  const auto ids_in = [&](std::size_t extent) { return step({.op = below, .a = header(extent)}); };
  if (is_call_of(call, primitive::local_id)) return ids_in(offsetof(LaunchHeader, local_size));
  if (is_call_of(call, primitive::group_id)) return ids_in(offsetof(LaunchHeader, group_count));
  if (is_call_of(call, primitive::local_size))
    return apply(hull, 64, number(1), header(offsetof(LaunchHeader, local_size)));
  if (is_call_of(call, primitive::sub_group_lane)) return step({.op = below, .a = number(warp_lanes)});
  if (is_call_of(call, primitive::sub_group_id)) {  // There are no more sub-groups than work-items.
    const auto side = [&](std::uint64_t dimension) { return header_in(offsetof(LaunchHeader, local_size), dimension); };
    return step({.op = below, .a = apply(multiply, 64, side(0), apply(multiply, 64, side(1), side(2)))});
  }
  if (!is_call_of(call, primitive::global_id)) return std::nullopt;
  const Step offset = header(offsetof(LaunchHeader, global_offset));
  return apply(add, 64, offset, ids_in(offsetof(LaunchHeader, global_size)));
}

Step Intervals::of_phi(const llvm::PHINode& phi, std::uint8_t bits) {
  namespace is = llvm::PatternMatch;
  const llvm::Loop* loop = loops_.getLoopFor(phi.getParent());
  llvm::BasicBlock *before = nullptr, *latch = nullptr;
  if (!loop || loop->getHeader() != phi.getParent() || !loop->getIncomingAndBackEdge(before, latch)) {
    Step all = of(phi.getIncomingValue(0));
    for (const Value* incoming : llvm::drop_begin(phi.incoming_values())) all = apply(hull, bits, all, of(incoming));
    return all;
  }
  if (const std::optional<Counter> counter = as_counter(phi, *loop)) return counter->values;
  const Step start = of(phi.getIncomingValueForBlock(before));
  const Value* next = phi.getIncomingValueForBlock(latch);
  const auto itself = is::m_Specific(&phi);
  if (is::match(next, is::m_AShr(itself, is::m_Value())) ||
      is::match(next, is::m_SDiv(itself, is::m_StrictlyPositive())))
    return apply(hull, bits, start, number(0));
  if (is::match(next, is::m_LShr(itself, is::m_Value())) || is::match(next, is::m_UDiv(itself, is::m_Value())))
    return apply(hull, bits, step({.op = zero_extend, .bits = bits, .a = start, .value = bits}), number(0));
  const std::optional<Step> stride = stride_of(phi, next);
  if (!stride) return step({any, bits});
  return apply(add, bits, start, apply(multiply, 64, *stride, turns_of(*loop)));
}

std::optional<Step> Intervals::stride_of(const llvm::PHINode& phi, const Value* next) {
  namespace is = llvm::PatternMatch;
  const Value* amount = nullptr;
  if (is::match(next, is::m_c_Add(is::m_Specific(&phi), is::m_Value(amount)))) return of(amount);
  if (!is::match(next, is::m_Sub(is::m_Specific(&phi), is::m_Value(amount)))) return std::nullopt;
  const Step zero = number(0);
  return apply(subtract, 64, zero, of(amount));
}

std::optional<Intervals::Test> Intervals::test_of(const llvm::PHINode& phi, const Value* next,
                                                  const llvm::Loop& loop) const {
  namespace is = llvm::PatternMatch;
  llvm::SmallVector<std::pair<const Value*, bool>> facts;
  llvm::SmallVector<llvm::BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  for (const llvm::BasicBlock* block : exiting)
    if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
        branch && dominators_.dominates(block, loop.getLoopLatch()))
      facts.emplace_back(branch->getCondition(), loop.contains(branch->getSuccessor(0)));
  constexpr std::size_t most_facts = 16;
  for (std::size_t i = 0; i < std::min(facts.size(), most_facts); ++i) {
    const auto [condition, holds] = facts[i];
    const Value *left = nullptr, *right = nullptr;
    if (holds ? is::match(condition, is::m_LogicalAnd(is::m_Value(left), is::m_Value(right)))
              : is::match(condition, is::m_LogicalOr(is::m_Value(left), is::m_Value(right))))
      facts.append({{left, holds}, {right, holds}});
    llvm::CmpPredicate predicate;
    if (is::match(condition, is::m_c_ICmp(predicate, is::m_CombineOr(is::m_Specific(&phi), is::m_Specific(next)),
                                          is::m_Value(right))))
      return Test{holds ? predicate.dropSameSign() : llvm::CmpInst::getInversePredicate(predicate), right};
  }
  return std::nullopt;
}

std::optional<Intervals::Counter> Intervals::as_counter(const llvm::PHINode& phi, const llvm::Loop& loop) {
  namespace is = llvm::PatternMatch;
  if (!phi.getType()->isIntegerTy() || phi.getType()->getIntegerBitWidth() > 64) return std::nullopt;
  const auto bits = static_cast<std::uint8_t>(phi.getType()->getIntegerBitWidth());
  const Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  const auto test = test_of(phi, next, loop);
  if (!test || llvm::ICmpInst::isEquality(test->predicate)) return std::nullopt;
  const bool rises = llvm::ICmpInst::isLT(test->predicate) || llvm::ICmpInst::isLE(test->predicate);
  const Step start = of(phi.getIncomingValueForBlock(loop.getLoopPredecessor()));
  const Step bound = of(test->bound);
  std::optional<Step> stride = stride_of(phi, next);
  if (const llvm::APInt* shift = nullptr;
      rises && is::match(next, is::m_Shl(is::m_Specific(&phi), is::m_APInt(shift))) && shift->ult(bits - 1)) {
    const Step factor = number((std::int64_t{1} << shift->getZExtValue()) - 1);
    stride = apply(multiply, 64, apply(hull, 64, start, bound), factor);
  }
  if (!stride) return std::nullopt;
  return Counter{step({.op = rises ? count_up : count_down,
                       .bits = bits,
                       .is_unsigned = llvm::CmpInst::isUnsigned(test->predicate),
                       .a = start,
                       .b = *stride,
                       .c = bound}),
                 *stride};
}

// It comes to 0, or to -1 by an arithmetic shift, and the test stops both.
bool Intervals::ends_by_halving(const llvm::PHINode& phi, const llvm::Loop& loop) const {
  namespace is = llvm::PatternMatch;
  const Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  const auto itself = is::m_Specific(&phi);
  const llvm::APInt *amount = nullptr, *bound = nullptr;
  const bool halves = (is::match(next, is::m_Shr(itself, is::m_APInt(amount))) && !amount->isZero()) ||
                      (is::match(next, is::m_IDiv(itself, is::m_APInt(amount))) && amount->sgt(1));
  const std::optional<Test> test = halves ? test_of(phi, next, loop) : std::nullopt;
  if (!test || !is::match(test->bound, is::m_APInt(bound))) return false;
  const llvm::APInt zero = llvm::APInt::getZero(bound->getBitWidth());
  return !llvm::ICmpInst::compare(zero, *bound, test->predicate) &&
         !(llvm::isa<llvm::AShrOperator>(next) && llvm::ICmpInst::compare(~zero, *bound, test->predicate));
}

Step Intervals::turns_of(const llvm::Loop& loop) {
  if (!loop.getLoopLatch() || !loop.getLoopPredecessor()) return unknown;
  for (const llvm::PHINode& phi : loop.getHeader()->phis()) {
    const unsigned bits = phi.getType()->getScalarSizeInBits();
    if (ends_by_halving(phi, loop)) return apply(hull, 64, number(0), number(bits));
    if (const std::optional<Counter> counter = as_counter(phi, loop); counter && counter->values != unknown)
      return step({.op = turns, .a = counter->values, .b = counter->stride, .value = bits});
  }
  return unknown;
}

}  // namespace heddle::compiler
