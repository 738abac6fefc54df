#include "compiler/vectorise/divergence.h"

#include <llvm/IR/Instructions.h>

namespace heddle::compiler {

// Starts from the hope that all is uniform. Shapes and the schedule then make each other worse until neither changes.
Divergence::Divergence(llvm::Function& function, llvm::ArrayRef<const llvm::Value*> varying) : schedule_(function) {
  for (const llvm::Value* value : varying) shapes_[value] = Shape::varying();
  update_shapes();
  do {
    schedule_.plan([this](const llvm::BasicBlock& block) { return branch_diverges(block); });
  } while (update_shapes());
  find_speculated_values();
}

void Divergence::find_speculated_values() {
  const auto lanes_at = [&](const llvm::Value* value) {
    return schedule_.step_of(*llvm::cast<llvm::Instruction>(value)->getParent()).lanes_of;
  };
  const auto add = [&](const llvm::Value* value) {
    if (shape(value).is_strided()) speculated_.insert(value);
  };
  for (const Schedule::Step& step : schedule_.steps()) {
    if (step.ends_loop) continue;
    for (const llvm::Instruction& user : *step.block) {
      if (!shape(&user).is_strided() && !llvm::isa<llvm::LoadInst, llvm::StoreInst>(user)) continue;
      const bool is_choice = llvm::isa<llvm::SelectInst>(user) && !shape(user.getOperand(0)).is_uniform();
      for (const llvm::Value* operand : user.operand_values())
        if (llvm::isa<llvm::Instruction>(operand) && (is_choice || lanes_at(operand) != step.lanes_of)) add(operand);
    }
  }
  for (std::size_t i = 0; i < speculated_.size(); ++i) {
    const auto& instruction = *llvm::cast<llvm::Instruction>(speculated_[i]);
    llvm::for_each(instruction.operand_values(), add);
    if (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(instruction) && derivation(instruction).rule != StrideRule::index &&
        may_wrap_in_idle_lanes(instruction, shape(&instruction)))
      shapes_[&instruction].checked = true;
  }
  for (bool has_changed = !speculated_.empty(); has_changed;) has_changed = update_shapes();
}

Derivation Divergence::derivation(const llvm::Instruction& instruction) const {
  return derive_shape(instruction, [this](const llvm::Value* value) { return shape(value); });
}

bool Divergence::branch_diverges(const llvm::BasicBlock& block) const {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  return branch && branch->isConditional() && !shape(branch->getCondition()).is_uniform();
}

Shape Divergence::phi_shape(const llvm::PHINode& phi) const {
  if (schedule_.step_of(*phi.getParent()).lanes_meet) return Shape::varying();
  std::optional<Shape> merged;
  for (const llvm::Value* incoming : phi.incoming_values()) {
    const bool not_seen_yet = llvm::isa<llvm::Instruction>(incoming) && !shapes_.contains(incoming);
    if (!not_seen_yet) merged = merged ? either(*merged, shape(incoming)) : shape(incoming);
  }
  return merged.value_or(Shape{});
}

// Gives whether any shape changed.
bool Divergence::update_shapes() {
  bool changed = false;
  for (const Schedule::Step& step : schedule_.steps()) {
    if (step.ends_loop) continue;
    for (const llvm::Instruction& instruction : *step.block) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
      const Shape found = phi ? phi_shape(*phi) : derivation(instruction).shape;
      const auto [known, is_new] = shapes_.try_emplace(&instruction, found);
      const Shape merged = either(known->second, found);
      changed |= is_new || merged != known->second;
      known->second = merged;
    }
  }
  return changed;
}

}  // namespace heddle::compiler
