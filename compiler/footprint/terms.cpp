#include "compiler/footprint/terms.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler::footprint {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;

constexpr std::size_t most_nodes = 8192;
constexpr std::size_t most_tests_in_a_guard = 20;
constexpr unsigned most_incoming_values = 8;
constexpr unsigned invariant_search_depth = 8;

constexpr std::array id_primitives = {
    std::pair(primitive::global_id, Op::global_id), std::pair(primitive::local_id, Op::local_id),
    std::pair(primitive::group_id, Op::group_id), std::pair(primitive::local_size, Op::local_size)};

// 0 for a type that terms cannot have.
unsigned bits_of(const llvm::Value& value) {
  const llvm::Type* type = value.getType();
  if (type->isPointerTy()) return 64;
  return type->isIntegerTy() && type->getIntegerBitWidth() <= 64 ? type->getIntegerBitWidth() : 0;
}

std::optional<Op> id_of(const llvm::Value& value) {
  for (const auto& [name, op] : id_primitives)
    if (is_call_of(value, name)) return op;
  return std::nullopt;
}

std::optional<Op> operation_of(const Instruction& instruction) {
  static constexpr std::array operations = {
      std::pair(Instruction::Add, Op::add),          std::pair(Instruction::Sub, Op::subtract),
      std::pair(Instruction::Mul, Op::multiply),     std::pair(Instruction::UDiv, Op::divide),
      std::pair(Instruction::SDiv, Op::divide),      std::pair(Instruction::URem, Op::remainder),
      std::pair(Instruction::SRem, Op::remainder),   std::pair(Instruction::Shl, Op::shift_left),
      std::pair(Instruction::LShr, Op::shift_right), std::pair(Instruction::AShr, Op::shift_right),
      std::pair(Instruction::And, Op::bit_and),      std::pair(Instruction::Or, Op::bit_or),
      std::pair(Instruction::Xor, Op::bit_xor)};
  if (const auto* sum = dyn_cast<llvm::PossiblyDisjointInst>(&instruction); sum && sum->isDisjoint()) return Op::add;
  for (const auto& [opcode, op] : operations)
    if (instruction.getOpcode() == opcode) return op;
  return std::nullopt;
}

bool is_invariant(const llvm::Value& value, const llvm::Loop& loop, unsigned depth = invariant_search_depth) {
  const auto* instruction = dyn_cast<Instruction>(&value);
  if (!instruction || !loop.contains(instruction) || id_of(value) || block_offset(value)) return true;
  if (depth == 0 || isa<llvm::PHINode, llvm::FreezeInst>(value) || instruction->mayReadOrWriteMemory() ||
      (isa<llvm::CallInst>(value) && !isa<llvm::MinMaxIntrinsic>(value)))
    return false;
  return llvm::all_of(instruction->operand_values(),
                      [&](const llvm::Value* operand) { return is_invariant(*operand, loop, depth - 1); });
}

}  // namespace

std::optional<std::int64_t> block_offset(const llvm::Value& instruction) {
  const auto* load = dyn_cast<llvm::LoadInst>(&instruction);
  if (!load) return std::nullopt;
  return load->getPointerOperand()->getPointerOffsetFrom(load->getFunction()->getArg(0), load->getDataLayout());
}

std::optional<std::uint16_t> address_loaded_by(const llvm::Value& instruction, const KernelInfo& kernel) {
  const std::optional<std::int64_t> offset = block_offset(instruction);
  if (!offset) return std::nullopt;
  for (const auto [index, argument] : llvm::enumerate(kernel.arguments))
    if (llvm::is_contained({ArgumentKind::global_pointer, ArgumentKind::constant_pointer, ArgumentKind::image},
                           argument.kind) &&
        static_cast<std::uint64_t>(*offset) - argument.offset < sizeof(std::uint64_t))
      return static_cast<std::uint16_t>(index);
  return std::nullopt;
}

Term Terms::append(const Node& node) {
  if (formula_.nodes.size() >= most_nodes) return Term::unknown;
  formula_.nodes.push_back(node);
  return static_cast<Term>(formula_.nodes.size() - 1);
}

Term Terms::shared(const Node& node) {
  const auto found = shared_.find(node);
  return found != shared_.end() ? found->second : shared_[node] = append(node);
}

Term Terms::constant(std::int64_t value, unsigned bits) {
  return shared({.op = Op::constant, .bits = static_cast<std::uint8_t>(bits), .value = value});
}

Term Terms::resized(Term term, unsigned bits, bool is_signed) {
  if (term == Term::unknown || formula_[term].bits == bits) return term;
  return shared({Op::resize, static_cast<std::uint8_t>(bits), is_signed, term});
}

Term Terms::apply(Op op, Term a, Term b, bool is_signed) {
  if (a == Term::unknown || b == Term::unknown) return Term::unknown;
  const auto is_zero = [&](Term term) { return formula_[term].op == Op::constant && formula_[term].value == 0; };
  if (op == Op::add && (is_zero(a) || is_zero(b))) return is_zero(a) ? b : a;
  return shared({op, formula_[a].bits, is_signed, a, b});
}

Term Terms::unique(Op op, const Instruction& place, Term a, Term b) {
  const Term loop = counter(loops.getLoopFor(place.getParent()));
  return append({op, static_cast<std::uint8_t>(bits_of(place)), 0, a, b, static_cast<std::int64_t>(loop)});
}

Term Terms::either(const Instruction& place, Term if_first, Term first, Term if_second, Term second) {
  if (first == second) return first;
  const Term a = append({.op = Op::given, .a = if_first, .b = first});
  return unique(Op::either, place, a, append({.op = Op::given, .a = if_second, .b = second}));
}

Term Terms::counter(const llvm::Loop* loop) {
  if (!loop) return Term::unknown;
  if (const auto found = counters_.find(loop); found != counters_.end()) return found->second;
  const Term outer = counter(loop->getParentLoop());
  // Translating the outer loop's test may have come to this loop.
  if (const auto found = counters_.find(loop); found != counters_.end()) return found->second;
  const Term term = counters_[loop] = append({.op = Op::counter, .a = outer, .b = Term::always});
  if (const llvm::BasicBlock* latch = loop->getLoopLatch(); latch && term != Term::unknown) {
    const Term goes_on = both(guard(*latch, loop->getHeader()), edge(*latch, *loop->getHeader()));
    formula_.nodes[static_cast<std::size_t>(term)].b = goes_on;
  }
  return term;
}

Term Terms::of(const llvm::Value& value) {
  if (bits_of(value) == 0) return Term::unknown;
  if (const auto* number = dyn_cast<llvm::ConstantInt>(&value)) return constant(number->getSExtValue(), bits_of(value));
  const auto* instruction = dyn_cast<Instruction>(&value);
  if (!instruction) return Term::unknown;
  if (!values_.contains(&value)) counter(loops.getLoopFor(instruction->getParent()));  // It may come to this value.
  if (const auto found = values_.find(&value); found != values_.end()) return found->second;
  Term term = translate(*instruction);
  if (term == Term::unknown) term = unique(Op::opaque, *instruction);
  return values_[&value] = term;
}

Term Terms::translate(const Instruction& instruction) {
  const unsigned bits = bits_of(instruction);
  const auto operand = [&](unsigned index) { return of(*instruction.getOperand(index)); };
  if (const auto op = operation_of(instruction))
    return apply(
        *op, operand(0), operand(1),
        llvm::is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr}, instruction.getOpcode()));
  if (isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(instruction))
    return resized(operand(0), bits, isa<llvm::SExtInst>(instruction));
  if (isa<llvm::FreezeInst, llvm::AddrSpaceCastInst>(instruction)) return operand(0);
  if (isa<llvm::ICmpInst>(instruction))
    return either(instruction, condition(instruction, true), constant(1, 1), condition(instruction, false),
                  constant(0, 1));
  if (const auto* select = dyn_cast<llvm::SelectInst>(&instruction))
    return either(instruction, condition(*select->getCondition(), true), operand(1),
                  condition(*select->getCondition(), false), operand(2));
  if (const auto* address = dyn_cast<llvm::GetElementPtrInst>(&instruction))
    return apply(Op::add, operand(0), added_by(*address));
  if (const auto* phi = dyn_cast<llvm::PHINode>(&instruction)) return of_phi(*phi);
  if (const auto* call = dyn_cast<llvm::CallInst>(&instruction)) return of_call(*call);
  if (instruction.getType()->isPointerTy())
    return address_loaded_by(instruction, kernel_) ? constant(0) : Term::unknown;
  if (!isa<llvm::ExtractElementInst>(instruction)) return of_field(instruction, 0, bits);
  const auto* index = dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
  return index ? of_field(*instruction.getOperand(0), index->getLimitedValue(kernel_.block_bytes), bits)
               : Term::unknown;
}

Term Terms::of_field(const llvm::Value& load, std::uint64_t index, unsigned bits) {
  const std::optional<std::int64_t> offset = block_offset(load);
  if (!offset || *offset < 0 || bits % 8 != 0 || address_loaded_by(load, kernel_)) return Term::unknown;
  const std::uint64_t start = static_cast<std::uint64_t>(*offset) + index * bits / 8;
  if (start + bits / 8 > kernel_.block_bytes) return Term::unknown;
  return shared({.op = Op::field, .bits = static_cast<std::uint8_t>(bits), .value = static_cast<std::int64_t>(start)});
}

Term Terms::of_call(const llvm::CallInst& call) {
  const auto operand = [&](unsigned index) { return of(*call.getArgOperand(index)); };
  if (const auto op = id_of(call))
    return shared(
        {.op = *op,
         .value = static_cast<std::int64_t>(llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getLimitedValue(2))});
  if (const auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(&call))
    return apply(llvm::ICmpInst::isLT(extreme->getPredicate()) ? Op::minimum : Op::maximum, operand(0), operand(1),
                 extreme->isSigned());
  if (call.getIntrinsicID() == llvm::Intrinsic::abs)
    return apply(Op::maximum, operand(0), apply(Op::subtract, constant(0, bits_of(call)), operand(0)), true);
  if (call.getIntrinsicID() == llvm::Intrinsic::usub_sat)
    return apply(Op::subtract, apply(Op::maximum, operand(0), operand(1)), operand(1));
  return Term::unknown;
}

Term Terms::added_by(const llvm::GetElementPtrInst& address) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scaled;
  llvm::APInt fixed(64, 0);
  if (!address.collectOffset(address.getDataLayout(), 64, scaled, fixed)) return Term::unknown;
  Term sum = constant(fixed.getSExtValue());
  for (const auto& [index, scale] : scaled)
    sum = apply(Op::add, sum, apply(Op::multiply, resized(of(*index), 64, true), constant(scale.getSExtValue())));
  return sum;
}

// What an iteration adds to the phi to make `next`, if that is the same in every iteration.
Term Terms::step(const llvm::Value& next, const llvm::PHINode& phi, const llvm::Loop& loop) {
  const unsigned bits = bits_of(phi);
  if (&next == &phi) return constant(0, bits);
  const auto* instruction = dyn_cast<Instruction>(&next);
  if (!instruction || !loop.contains(instruction) || bits_of(next) < bits) return Term::unknown;
  const auto operand = [&](unsigned index) -> const llvm::Value& { return *instruction->getOperand(index); };
  if (isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(next)) return step(operand(0), phi, loop);
  if (const auto* address = dyn_cast<llvm::GetElementPtrInst>(&next)) {
    const auto is_fixed = [&](const llvm::Use& index) { return is_invariant(*index, loop); };
    if (!llvm::all_of(address->indices(), is_fixed)) return Term::unknown;
    return apply(Op::add, step(operand(0), phi, loop), added_by(*address));
  }
  const std::optional<Op> op = operation_of(*instruction);
  if (op != Op::add && op != Op::subtract) return Term::unknown;
  const unsigned fixed = op == Op::add && is_invariant(operand(0), loop) ? 0 : 1;
  if (!is_invariant(operand(fixed), loop)) return Term::unknown;
  return apply(*op, step(operand(1 - fixed), phi, loop), resized(of(operand(fixed)), bits, false));
}

Term Terms::arrival(const llvm::PHINode& phi, unsigned index) {
  const llvm::BasicBlock& from = *phi.getIncomingBlock(index);
  return both(guard(from, dominators.getNode(phi.getParent())->getIDom()->getBlock()), edge(from, *phi.getParent()));
}

Term Terms::of_phi(const llvm::PHINode& phi) {
  if (loops.isLoopHeader(phi.getParent())) {
    const llvm::Loop& loop = *loops.getLoopFor(phi.getParent());
    llvm::BasicBlock *before = nullptr, *latch = nullptr;
    if (!loop.getIncomingAndBackEdge(before, latch)) return Term::unknown;
    const Term stride = step(*phi.getIncomingValueForBlock(latch), phi, loop);
    return apply(Op::add, of(*phi.getIncomingValueForBlock(before)),
                 apply(Op::multiply, stride, resized(counter(&loop), bits_of(phi), false)));
  }
  if (phi.getNumIncomingValues() > most_incoming_values) return Term::unknown;
  Term value = of(*phi.getIncomingValue(0));
  Term arrived = arrival(phi, 0);
  for (unsigned index = 1; index < phi.getNumIncomingValues(); ++index) {
    value = either(phi, arrived, value, arrival(phi, index), of(*phi.getIncomingValue(index)));
    arrived = one_of(arrived, arrival(phi, index));
  }
  return value;
}

Term Terms::both(Term a, Term b) {
  if (a == Term::never || b == Term::always || a == b) return a;
  if (b == Term::never || a == Term::always) return b;
  return std::max(shared({.op = Op::both, .a = a, .b = b}), Term::always);
}

Term Terms::one_of(Term a, Term b) {
  if (a == Term::always || b == Term::never || a == b) return a;
  if (b == Term::always || a == Term::never) return b;
  return std::max(shared({.op = Op::one_of, .a = a, .b = b}), Term::always);
}

Term Terms::guard(const llvm::BasicBlock& block, const llvm::BasicBlock* top) {
  llvm::SmallVector<llvm::BasicBlockEdge> tests;
  for (const auto* node = dominators.getNode(&block); node->getBlock() != top && node->getIDom();
       node = node->getIDom()) {
    const llvm::BasicBlockEdge taken(node->getIDom()->getBlock(), node->getBlock());
    if (llvm::succ_size(taken.getStart()) == 2 &&
        llvm::is_contained(llvm::successors(taken.getStart()), taken.getEnd()) &&
        dominators.dominates(taken, taken.getEnd()))
      tests.push_back(taken);
  }
  std::ranges::reverse(tests);
  Term all = Term::always;
  for (const llvm::BasicBlockEdge& taken : llvm::ArrayRef(tests).take_front(most_tests_in_a_guard))
    all = both(all, edge(*taken.getStart(), *taken.getEnd()));
  return all;
}

Term Terms::edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to) {
  const auto* branch = dyn_cast<llvm::BranchInst>(from.getTerminator());
  if (!branch || !branch->isConditional() || branch->getSuccessor(0) == branch->getSuccessor(1)) return Term::always;
  return condition(*branch->getCondition(), branch->getSuccessor(0) == &to);
}

Term Terms::condition(const llvm::Value& value, bool holds) {
  if (const auto found = conditions_.find({&value, holds}); found != conditions_.end()) return found->second;
  const Term term = std::max(translate_condition(value, holds), Term::always);
  return conditions_[{&value, holds}] = term;
}

Term Terms::translate_condition(const llvm::Value& value, bool holds) {
  namespace is = llvm::PatternMatch;
  const llvm::Value *a = nullptr, *b = nullptr, *c = nullptr;
  if (const auto* truth = dyn_cast<llvm::ConstantInt>(&value))
    return truth->isOne() == holds ? Term::always : Term::never;
  if (const auto* compare = dyn_cast<llvm::ICmpInst>(&value)) return comparison(*compare, holds);
  if (const auto* frozen = dyn_cast<llvm::FreezeInst>(&value)) return condition(*frozen->getOperand(0), holds);
  if (is::match(&value, is::m_Not(is::m_Value(a)))) return condition(*a, !holds);
  if (is::match(&value, is::m_LogicalOp(is::m_Value(a), is::m_Value(b)))) {
    const Term first = condition(*a, holds), second = condition(*b, holds);
    return is::match(&value, is::m_LogicalAnd()) == holds ? both(first, second) : one_of(first, second);
  }
  if (is::match(&value, is::m_Select(is::m_Value(c), is::m_Value(a), is::m_Value(b))))
    return one_of(both(condition(*c, true), condition(*a, holds)), both(condition(*c, false), condition(*b, holds)));
  if (isa<llvm::TruncInst>(value)) return apply(holds ? Op::unequal : Op::equal, of(value), constant(0, 1));

  const auto* phi = dyn_cast<llvm::PHINode>(&value);
  if (!phi || loops.isLoopHeader(phi->getParent()) || phi->getNumIncomingValues() > most_incoming_values)
    return Term::always;
  Term any = Term::never;
  for (unsigned index = 0; index < phi->getNumIncomingValues(); ++index)
    any = one_of(any, both(arrival(*phi, index), condition(*phi->getIncomingValue(index), holds)));
  return any;
}

Term Terms::comparison(const llvm::ICmpInst& compare, bool holds) {
  const llvm::Value *left = compare.getOperand(0), *right = compare.getOperand(1);
  llvm::CmpInst::Predicate predicate = holds ? compare.getPredicate() : compare.getInversePredicate();
  if (left->getType()->isPointerTy()) {  // Offsets compare as their pointers do, if they are from one argument.
    llvm::SmallVector<const llvm::Value*> roots;
    llvm::getUnderlyingObjects(left, roots);
    llvm::getUnderlyingObjects(right, roots);
    if (!llvm::all_equal(roots) || !address_loaded_by(*roots.front(), kernel_)) return Term::always;
    predicate = llvm::ICmpInst::getSignedPredicate(predicate);
  }
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate)) {
    std::swap(left, right);
    predicate = llvm::CmpInst::getSwappedPredicate(predicate);
  }
  const Op op = llvm::ICmpInst::isLT(predicate)       ? Op::less
                : llvm::ICmpInst::isLE(predicate)     ? Op::less_or_equal
                : predicate == llvm::CmpInst::ICMP_EQ ? Op::equal
                                                      : Op::unequal;
  return apply(op, of(*left), of(*right), !llvm::CmpInst::isUnsigned(predicate));
}

}  // namespace heddle::compiler::footprint
