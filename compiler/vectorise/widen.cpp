#include "compiler/vectorise/widen.h"

#include <llvm/IR/MDBuilder.h>

#include <cassert>

#include "compiler/ir/loops.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/vectorise/across_lanes.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/memory.h"
#include "compiler/vectorise/operations.h"
#include "compiler/vectorise/pack.h"
#include "compiler/vectorise/strides.h"
#include "compiler/vectorise/window.h"

namespace heddle::compiler {
namespace {

using Step = Schedule::Step;

// Follows the schedule. What crosses an edge (the lanes that wait on it, and their values for the phis) goes through
// stack variables, which SROA later turns into phis of the new control flow.
class ControlFlow {
 public:
  explicit ControlFlow(Pack& pack) : pack_(pack), builder_(pack.builder), schedule_(pack.divergence.schedule()) {}

  void build(llvm::Value* first_mask) {
    for (const Step& step : schedule_.steps()) starts_[&step] = pack_.new_block(step.block->getName());
    const Step& first = schedule_.steps().front();
    masks_[first.block] = first_mask;
    for (const Step& step : llvm::drop_begin(schedule_.steps()))
      if (!step.ends_loop && step.lanes_of == step.block) {
        waiting_[step.block] = pack_.variable(first_mask->getType());
        builder_.CreateStore(no_lanes(), waiting_[step.block]);
      }
    builder_.CreateBr(starts_[&first]);

    for (const Step& step : schedule_.steps()) {
      builder_.SetInsertPoint(starts_[&step]);
      if (step.ends_loop)
        end_loop(step);
      else
        build_block(step);
    }
  }

 private:
  struct PhiVariables {
    llvm::SmallVector<llvm::AllocaInst*, 1> components;
    llvm::AllocaInst* first = nullptr;
    llvm::AllocaInst* holds = nullptr;
  };

  llvm::Value* no_lanes() { return llvm::Constant::getNullValue(pack_.vector_of(builder_.getInt1Ty())); }
  llvm::Value* read(llvm::AllocaInst* variable) {
    return variable ? builder_.CreateLoad(variable->getAllocatedType(), variable) : nullptr;
  }

  const PhiVariables& variables_of(const llvm::PHINode& phi) {
    const auto [found, is_new] = phis_.try_emplace(&phi);
    if (is_new) {
      const Shape shape = pack_.divergence.shape(&phi);
      if (!shape.is_uniform())
        for (llvm::Type* type : component_types(phi.getType()))
          found->second.components.push_back(pack_.variable(pack_.vector_of(type)));
      if (!shape.is_varying()) found->second.first = pack_.variable(phi.getType());
      if (shape.checked) found->second.holds = pack_.variable(builder_.getInt1Ty());
    }
    return found->second;
  }

  void end_loop(const Step& step) {
    llvm::BasicBlock* header = starts_[&schedule_.step_of(*step.block)];
    if (step.if_empty)
      builder_.CreateCondBr(pack_.any(read(waiting_[step.block])), header, starts_[step.if_empty]);
    else
      builder_.CreateBr(header);
  }

  void build_block(const Step& step) {
    if (llvm::AllocaInst* waiting = waiting_.lookup(step.block)) {
      masks_[step.block] = read(waiting);
      builder_.CreateStore(no_lanes(), waiting);
    }
    pack_.mask = masks_.at(step.lanes_of);
    if (step.if_empty) {
      llvm::BasicBlock* body = pack_.new_block("some");
      builder_.CreateCondBr(
          pack_.any(pack_.mask), body, starts_[step.if_empty],
          is_rarely_run(*step.block) ? llvm::MDBuilder(builder_.getContext()).createUnlikelyBranchWeights() : nullptr);
      builder_.SetInsertPoint(body);
    }
    for (llvm::Instruction& instruction : *step.block)
      if (!instruction.isTerminator()) pack_.define(&instruction, build_value(instruction));
    leave(step);
  }

  PackValue build_value(llvm::Instruction& instruction) {
    builder_.SetCurrentDebugLocation(instruction.getDebugLoc());
    PackValue value;
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      const PhiVariables& variables = variables_of(*phi);
      for (llvm::AllocaInst* component : variables.components) value.components.push_back(read(component));
      value.first = read(variables.first);
      value.holds = read(variables.holds);
    } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction); load && pack_.is_uniform(load)) {
      value.first = load_uniform(pack_, *load);
    } else if (is_call_of(instruction, all_lanes_marker)) {
      value.first = holds_in_all_lanes(pack_, instruction.getOperand(0));
    } else if (joins_sub_group(instruction)) {
      value = widen_across_lanes(pack_, llvm::cast<llvm::CallInst>(instruction));
    } else if (pack_.is_uniform(&instruction)) {
      value.first = pack_.copy(instruction, [&](llvm::Value* operand) { return pack_.first(operand); });
    } else {
      value.components = widen_instruction(pack_, instruction);
      if (pack_.divergence.shape(&instruction).is_strided()) follow_stride(pack_, instruction, value);
    }
    return value;
  }

  void leave(const Step& step) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(step.block->getTerminator());
    if (!branch) {
      builder_.CreateRetVoid();
    } else if (branch->isUnconditional()) {
      take_edge(step, 0, pack_.mask);
      builder_.CreateBr(starts_[step.exits[0].next]);
    } else if (pack_.divergence.branch_diverges(*step.block)) {
      // An idle lane's condition may be poison.
      llvm::Value* condition = builder_.CreateFreeze(pack_.components(branch->getCondition()).front());
      take_edge(step, 0, builder_.CreateAnd(pack_.mask, condition));
      take_edge(step, 1, builder_.CreateAnd(pack_.mask, builder_.CreateNot(condition)));
      builder_.CreateBr(starts_[step.exits[0].next]);
    } else {
      const std::array sides = {pack_.new_block("then"), pack_.new_block("else")};
      builder_.CreateCondBr(pack_.first(branch->getCondition()), sides[0], sides[1]);
      for (const unsigned index : {0U, 1U}) {
        builder_.SetInsertPoint(sides[index]);
        take_edge(step, index, pack_.mask);
        builder_.CreateBr(starts_[step.exits[index].next]);
      }
    }
  }

  void take_edge(const Step& step, unsigned index, llvm::Value* mask) {
    llvm::BasicBlock* successor = step.block->getTerminator()->getSuccessor(index);
    const bool joins_others = step.exits[index].joins_others;
    if (llvm::AllocaInst* waiting = waiting_.lookup(successor))
      builder_.CreateStore(joins_others ? builder_.CreateOr(read(waiting), mask) : mask, waiting);

    for (const llvm::PHINode& phi : successor->phis()) {
      const PhiVariables& variables = variables_of(phi);
      llvm::Value* incoming = phi.getIncomingValueForBlock(step.block);
      assert(!variables.first || !joins_others);  // Lanes that meet may bring different values.
      if (variables.first) builder_.CreateStore(pack_.first(incoming), variables.first);
      if (variables.holds) builder_.CreateStore(pack_.holds(incoming), variables.holds);
      if (variables.components.empty()) continue;
      for (auto [component, variable] : llvm::zip_equal(pack_.components(incoming), variables.components))
        builder_.CreateStore(joins_others ? builder_.CreateSelect(mask, component, read(variable)) : component,
                             variable);
    }
  }

  Pack& pack_;
  llvm::IRBuilder<>& builder_;
  const Schedule& schedule_;
  llvm::DenseMap<const Step*, llvm::BasicBlock*> starts_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::AllocaInst*> waiting_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::Value*> masks_;
  llvm::DenseMap<const llvm::PHINode*, PhiVariables> phis_;
};

}  // namespace

llvm::Function& widen(llvm::Function& scalar, const Divergence& divergence, const SimdHardware& hardware,
                      unsigned lanes, llvm::Argument* active_lanes) {
  assert(scalar.getReturnType()->isVoidTy());
  assert(!active_lanes || active_lanes->getParent() == &scalar);
  auto* wide = llvm::Function::Create(scalar.getFunctionType(), llvm::GlobalValue::InternalLinkage,
                                      scalar.getName() + (active_lanes ? ".tail" : ".pack"), scalar.getParent());
  wide->copyAttributesFrom(&scalar);
  wide->setDSOLocal(true);
  Pack pack(*wide, divergence, hardware, lanes);
  if (!scalar.hasFnAttribute(compact_attribute)) pack.window_loads = choose_window_loads(scalar, divergence, hardware);
  for (auto [original, argument] : llvm::zip_equal(scalar.args(), wide->args()))
    pack.define(&original, {.first = &argument});
  llvm::Value* mask = pack.splat(pack.builder.getTrue());
  if (active_lanes)
    mask = pack.builder.CreateICmpSLT(pack.lane_multiples(active_lanes->getType(), 1),
                                      pack.splat(pack.first(active_lanes)));
  pack.starting_mask = mask;
  ControlFlow(pack).build(mask);
  return *wide;
}

}  // namespace heddle::compiler
