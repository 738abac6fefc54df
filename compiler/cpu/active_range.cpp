#include "compiler/cpu/active_range.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/cpu/work_item.h"
#include "compiler/ir/uses.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

constexpr unsigned deepest_test = 16;

struct Requirement {
  Value* condition;
  bool outcome;
};

bool does_nothing_more(const llvm::BasicBlock* block) {
  for (unsigned steps = 0; block && steps < deepest_test; ++steps, block = block->getSingleSuccessor()) {
    if (llvm::any_of(*block, std::mem_fn(&llvm::Instruction::mayHaveSideEffects))) return false;
    if (llvm::isa<llvm::ReturnInst>(block->getTerminator())) return true;
  }
  return false;
}

void add_requirement(Requirement whole, std::vector<Requirement>& all, unsigned depth = 0) {
  using namespace llvm::PatternMatch;
  Value* left = nullptr;
  Value* right = nullptr;
  if (depth == deepest_test) return;
  if (match(whole.condition, m_Not(m_Value(left)))) return add_requirement({left, !whole.outcome}, all, depth + 1);
  if (whole.outcome ? match(whole.condition, m_LogicalAnd(m_Value(left), m_Value(right)))
                    : match(whole.condition, m_LogicalOr(m_Value(left), m_Value(right)))) {
    for (Value* part : {left, right}) add_requirement({part, whole.outcome}, all, depth + 1);
    return;
  }
  all.push_back(whole);
}

// What must hold for the work-item to have any effect.
std::vector<Requirement> requirements_of(llvm::Function& work_item) {
  std::vector<Requirement> all;
  llvm::BasicBlock* block = &work_item.getEntryBlock();
  while (llvm::none_of(*block, std::mem_fn(&llvm::Instruction::mayHaveSideEffects))) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    if (!branch) break;
    unsigned onward = 0;
    if (branch->isConditional()) {
      onward = does_nothing_more(branch->getSuccessor(0)) ? 1 : 0;
      if (!does_nothing_more(branch->getSuccessor(1 - onward))) break;
      add_requirement({branch->getCondition(), onward == 0}, all);
    }
    block = branch->getSuccessor(onward);
    if (!block->getSinglePredecessor()) break;
  }
  return all;
}

class ActiveRange {
 public:
  ActiveRange(llvm::Function& work_item, unsigned lane_dimension)
      : lane_dimension_(lane_dimension), builder_(work_item.getContext()) {
    llvm::SmallVector<llvm::Type*> parameters(work_item.getFunctionType()->params());
    llvm::Type* offset = parameters.emplace_back(builder_.getInt64Ty());
    function_ =
        llvm::Function::Create(llvm::FunctionType::get(llvm::StructType::get(offset, offset), parameters, false),
                               llvm::GlobalValue::InternalLinkage, "active_range", work_item.getParent());
    function_->addFnAttr(llvm::Attribute::AlwaysInline);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(work_item.getContext(), "", function_));
    begin_ = builder_.getInt64(0);
    end_ = count();
  }

  void require(Requirement requirement) {
    if (motion_of(requirement.condition) == Motion::none) {
      Value* holds = builder_.CreateICmpEQ(copy(requirement.condition), builder_.getInt1(requirement.outcome));
      end_ = builder_.CreateSelect(holds, end_, builder_.getInt64(0));
      return;
    }
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(requirement.condition);
    if (!test || !test->getOperand(0)->getType()->isIntegerTy() ||
        test->getOperand(0)->getType()->getIntegerBitWidth() > 64)
      return;
    const llvm::CmpInst::Predicate predicate = requirement.outcome ? test->getPredicate() : test->getInversePredicate();
    Value* left = test->getOperand(0);
    Value* right = test->getOperand(1);
    if (motion_of(left) == Motion::rises && motion_of(right) == Motion::none) bound(copy(left), predicate, copy(right));
    if (motion_of(left) == Motion::none && motion_of(right) == Motion::rises)
      bound(copy(right), llvm::CmpInst::getSwappedPredicate(predicate), copy(left));
  }

  llvm::Function* finish() {
    if (llvm::isa<llvm::Constant>(begin_) && end_ == count()) {
      function_->eraseFromParent();
      return nullptr;
    }
    const std::array results{begin_, end_};
    builder_.CreateAggregateRet(results.data(), 2);
    return function_;
  }

 private:
  // Along the row. What `rises` does so by one for each work-item, modulo its type's size.
  enum class Motion { none, rises, unknown };

  Value* count() const { return function_->getArg(parameter_count); }

  Motion motion_of(Value* value, unsigned depth = 0) {
    if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value))
      return llvm::is_contained({local_id_parameters + lane_dimension_, global_id_parameters + lane_dimension_},
                                argument->getArgNo())
                 ? Motion::rises
                 : Motion::none;
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (!instruction) return Motion::none;
    if (const auto known = motions_.find(value); known != motions_.end()) return known->second;
    const Motion motion = depth == deepest_test ? Motion::unknown : motion_of_result(*instruction, depth + 1);
    return motions_[value] = motion;
  }

  Motion motion_of_result(llvm::Instruction& instruction, unsigned depth) {
    using llvm::Instruction;
    const auto operand = [&](unsigned index) { return motion_of(instruction.getOperand(index), depth); };
    if (offset_in_block(instruction)) return Motion::none;
    if (llvm::isa<llvm::ExtractElementInst>(instruction) && offset_in_block(*instruction.getOperand(0)) &&
        llvm::isa<llvm::ConstantInt>(instruction.getOperand(1)))
      return Motion::none;
    if (is_call_of(instruction, lane_marker)) return operand(0) == Motion::rises ? Motion::rises : Motion::unknown;
    if (llvm::isa<llvm::TruncInst>(instruction)) return operand(0);
    if (!llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst, llvm::SelectInst, llvm::MinMaxIntrinsic>(
            instruction) ||
        instruction.isIntDivRem() ||
        (instruction.isShift() && !llvm::isa<llvm::ConstantInt>(instruction.getOperand(1))) ||
        !instruction.getType()->isIntegerTy())
      return Motion::unknown;
    if (llvm::all_of(instruction.operands(),
                     [&](llvm::Use& use) { return operand(use.getOperandNo()) == Motion::none; }))
      return Motion::none;
    const bool adds = instruction.getOpcode() == Instruction::Add;
    const bool offsets = adds || instruction.getOpcode() == Instruction::Sub;
    const bool rises = offsets && ((operand(0) == Motion::rises && operand(1) == Motion::none) ||
                                   (adds && operand(0) == Motion::none && operand(1) == Motion::rises));
    return rises ? Motion::rises : Motion::unknown;
  }

  // Its value for the first work-item.
  Value* copy(Value* value) {
    if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value)) return function_->getArg(argument->getArgNo());
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (!instruction) return value;
    if (is_call_of(*instruction, lane_marker)) return copy(instruction->getOperand(0));
    if (Value* known = copies_.lookup(value)) return known;
    if (const std::optional<std::uint32_t> offset = offset_in_block(*instruction)) {
      Value* place = builder_.CreatePtrAdd(function_->getArg(block_parameter), builder_.getInt64(*offset));
      return copies_[value] = builder_.CreateAlignedLoad(value->getType(), place, llvm::Align(1));
    }
    llvm::Instruction* made = instruction->clone();
    made->dropPoisonGeneratingAnnotations();
    made->setDebugLoc({});
    for (llvm::Use& operand : made->operands()) operand.set(copy(operand));
    return copies_[value] = builder_.Insert(made);
  }

  void bound(Value* first, llvm::CmpInst::Predicate predicate, Value* limit) {
    using llvm::CmpInst;
    namespace ir = llvm::Intrinsic;
    if (predicate == CmpInst::ICMP_NE) return;
    const unsigned bits = first->getType()->getIntegerBitWidth();
    const auto in_order = [&](Value* value) {  // As a 64-bit unsigned number.
      if (CmpInst::isSigned(predicate)) value = builder_.CreateXor(value, llvm::APInt::getSignMask(bits));
      return builder_.CreateZExt(value, builder_.getInt64Ty());
    };
    first = in_order(first);
    Value* below_limit = builder_.CreateBinaryIntrinsic(ir::usub_sat, in_order(limit), first);
    const bool is_equality = predicate == CmpInst::ICMP_EQ;
    if (is_equality || llvm::ICmpInst::isGE(predicate) || llvm::ICmpInst::isGT(predicate))
      begin_ = builder_.CreateBinaryIntrinsic(ir::umax, begin_, below_limit);
    if (!is_equality && !llvm::ICmpInst::isLE(predicate) && !llvm::ICmpInst::isLT(predicate)) return;
    Value* passing = llvm::ICmpInst::isLT(predicate)
                         ? below_limit
                         : builder_.CreateBinaryIntrinsic(ir::uadd_sat, below_limit, builder_.getInt64(1));
    Value* may_wrap =
        builder_.CreateICmpUGT(count(), builder_.CreateSub(builder_.getInt64(llvm::maxUIntN(bits)), first));
    end_ = builder_.CreateSelect(may_wrap, end_, builder_.CreateBinaryIntrinsic(ir::umin, end_, passing));
  }

  const unsigned lane_dimension_;
  llvm::IRBuilder<> builder_;
  llvm::Function* function_;
  Value* begin_;
  Value* end_;
  llvm::DenseMap<const Value*, Motion> motions_;
  llvm::DenseMap<const Value*, Value*> copies_;
};

}  // namespace

llvm::Function* make_active_range(llvm::Function& work_item, const Specialisation& specialisation) {
  ActiveRange range(work_item, specialisation.lane_dimension);
  for (const Requirement& requirement : requirements_of(work_item)) range.require(requirement);
  return range.finish();
}

}  // namespace heddle::compiler
