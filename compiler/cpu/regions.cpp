#include "compiler/cpu/regions.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/cpu/barriers.h"
#include "compiler/cpu/carry.h"
#include "compiler/cpu/counters.h"
#include "compiler/cpu/work_item.h"
#include "compiler/ir/passes.h"

namespace heddle::compiler {
namespace {

llvm::Value* only_source_of(llvm::Value* value) {
  auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
  return phi && phi->getNumIncomingValues() == 1 ? only_source_of(phi->getIncomingValue(0)) : value;
}

class RegionBuilder {
 public:
  RegionBuilder(llvm::BasicBlock& start, const ResumePoints& resume_points, Carrier& carrier)
      : start_(start),
        resume_points_(resume_points),
        carrier_(carrier),
        blocks_(region_from(start, resume_points)),
        builder_(start.getContext()) {}

  Region build() {
    llvm::Function& work_item = *start_.getParent();
    function_ = llvm::Function::Create(work_item.getFunctionType(), llvm::GlobalValue::InternalLinkage, "region",
                                       work_item.getParent());
    function_->setAttributes(work_item.getAttributes());
    for (auto [original, argument] : llvm::zip_equal(work_item.args(), function_->args()))
      copies_[&original] = &argument;

    builder_.SetInsertPoint(new_block("start"));
    skip_finished_items();
    llvm::BasicBlock* restore_block = builder_.GetInsertBlock();
    const std::vector<llvm::Instruction*> live = resume_points_.lookup(&start_);
    Carrier::Copies restored;
    for (llvm::Instruction* value : live) copies_[value] = carrier_.restore(builder_, value, restored);
    copy_blocks();
    llvm::BranchInst::Create(copy_of(&start_), restore_block);

    // In a loop round a barrier, a value that is restored here may also be computed anew.
    for (llvm::Instruction* value : live)
      if (blocks_.contains(value->getParent())) merge(*copy_of(value), restore_block, restored[value]);
    for (const auto& [store, value] : saves_) {
      const auto is_in_place = [&](const llvm::Instruction* earlier) {
        return carrier_.share_a_slot(*earlier, *value) &&
               restored.lookup(earlier) == only_source_of(store->getValueOperand());
      };
      if (llvm::any_of(live, is_in_place)) store->eraseFromParent();
    }

    run_passes(*function_, "simplifycfg,early-cse,adce");
    canonicalise(*function_);
    return {function_, std::move(successors_)};
  }

 private:
  template <class T>
  T* copy_of(T* original) {
    return llvm::cast<T>(copies_[original]);
  }

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(builder_.getContext(), name, function_);
  }

  void skip_finished_items() {
    llvm::Value* flag = carrier_.running_flag(builder_);
    if (!flag) return;
    if (!start_.isEntryBlock()) {
      llvm::BasicBlock* running = new_block("running");
      llvm::BasicBlock* finished = new_block("finished");
      builder_.CreateCondBr(builder_.CreateIsNotNull(builder_.CreateLoad(builder_.getInt8Ty(), flag)), running,
                            finished);
      llvm::ReturnInst::Create(builder_.getContext(), finished);
      builder_.SetInsertPoint(running);
    }
    builder_.CreateStore(builder_.getInt8(0), flag);
  }

  void copy_blocks() {
    llvm::SmallVector<llvm::BasicBlock*> copied;
    for (llvm::BasicBlock* block : blocks_) {
      copied.push_back(llvm::CloneBasicBlock(block, copies_, "", function_));
      copies_[block] = copied.back();
      for (llvm::PHINode& phi : copied.back()->phis())
        phi.removeIncomingValueIf([&](unsigned index) { return !blocks_.contains(phi.getIncomingBlock(index)); },
                                  false);
    }
    llvm::remapInstructionsInBlocks(copied, copies_);
    for (llvm::BasicBlock* block : blocks_)
      if (const auto* resume = resume_points_.find(block->getSingleSuccessor()); resume != resume_points_.end())
        stop_at_barrier(*copy_of(block), resume->second, static_cast<unsigned>(resume - resume_points_.begin()) + 1);
  }

  void stop_at_barrier(llvm::BasicBlock& block, const std::vector<llvm::Instruction*>& live, unsigned next_region) {
    block.getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(&block);
    for (llvm::Instruction* value : live)
      if (blocks_.contains(value->getParent()))
        if (llvm::StoreInst* store = carrier_.save(builder_, *value, copies_[value])) saves_.emplace_back(store, value);
    if (llvm::Value* flag = carrier_.running_flag(builder_)) builder_.CreateStore(builder_.getInt8(1), flag);
    builder_.CreateStore(builder_.getInt32(next_region), function_->getArg(carried_out_parameter));
    builder_.CreateRetVoid();
    successors_.push_back(next_region);
  }

  static void merge(llvm::Instruction& computed, llvm::BasicBlock* restore_block, llvm::Value* restored) {
    llvm::SSAUpdater updater;
    updater.Initialize(computed.getType(), computed.getName());
    updater.AddAvailableValue(restore_block, restored);
    updater.AddAvailableValue(computed.getParent(), &computed);
    const auto uses = llvm::map_to_vector(computed.uses(), [](llvm::Use& use) { return &use; });
    for (llvm::Use* use : uses) {
      const auto* user = llvm::cast<llvm::Instruction>(use->getUser());
      if (llvm::isa<llvm::PHINode>(user) || user->getParent() != computed.getParent()) updater.RewriteUse(*use);
    }
  }

  llvm::BasicBlock& start_;
  const ResumePoints& resume_points_;
  Carrier& carrier_;
  const llvm::SetVector<llvm::BasicBlock*> blocks_;
  llvm::IRBuilder<> builder_;
  llvm::Function* function_ = nullptr;
  llvm::ValueToValueMapTy copies_;
  std::vector<std::pair<llvm::StoreInst*, llvm::Instruction*>> saves_;
  std::vector<unsigned> successors_;
};

}  // namespace

Regions split_into_regions(llvm::Function& work_item, unsigned lanes, Frame& frame) {
  canonicalise(work_item);
  run_pass("share_counters", share_counters, work_item);
  ResumePoints resume_points = cut_at_barriers(work_item);
  if (resume_points.empty()) {
    work_item.setLinkage(llvm::GlobalValue::InternalLinkage);
    return {{{&work_item, {}}}, sizeof(std::uint32_t)};
  }
  Carrier carrier(work_item, resume_points, lanes, frame);
  Regions split{.carried_bytes = carrier.group_bytes()};
  split.regions.push_back(RegionBuilder(work_item.getEntryBlock(), resume_points, carrier).build());
  for (const auto& [resume, live] : resume_points)
    split.regions.push_back(RegionBuilder(*resume, resume_points, carrier).build());
  work_item.eraseFromParent();
  return split;
}

}  // namespace heddle::compiler
