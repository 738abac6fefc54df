#include "compiler/kernel/sub_groups.h"

#include <llvm/IR/Module.h>

#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {

PlaceInGroup place_in_group(llvm::IRBuilder<>& builder) {
  const auto ask = [&](std::string_view name, unsigned dimension) {
    llvm::FunctionCallee query =
        builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, builder.getInt64Ty(), builder.getInt32Ty());
    mark_pure(*llvm::cast<llvm::Function>(query.getCallee()));
    return builder.CreateTrunc(builder.CreateCall(query, builder.getInt32(dimension)), builder.getInt32Ty());
  };
  PlaceInGroup place{ask(primitive::local_id, 0), ask(primitive::local_size, 0)};
  for (unsigned dimension = 1; dimension < 3; ++dimension) {
    place.item = builder.CreateAdd(place.item, builder.CreateMul(ask(primitive::local_id, dimension), place.items));
    place.items = builder.CreateMul(place.items, ask(primitive::local_size, dimension));
  }
  return place;
}

void compute_sub_group_ids(llvm::Function& entry, std::uint32_t size) {
  for (const std::string_view name : {primitive::sub_group_id, primitive::sub_group_lane}) {
    for (llvm::CallInst* call : calls_in(entry, name)) {
      llvm::IRBuilder<> builder(call);
      llvm::Value* item = place_in_group(builder).item;
      replace_and_erase(*call, name == primitive::sub_group_id ? builder.CreateLShr(item, llvm::Log2_32(size))
                                                               : builder.CreateAnd(item, size - 1));
    }
  }
}

bool joins_sub_group(const llvm::Instruction& instruction) {
  return llvm::any_of(primitive::of_sub_groups, [&](std::string_view name) { return is_call_of(instruction, name); });
}

bool is_made_by_all(const llvm::CallInst& call) {
  const auto* by_all = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(call.arg_size() - 1));
  return by_all && by_all->isOne();
}

void meet_in_sub_group(llvm::IRBuilder<>& builder) {
  llvm::FunctionCallee barrier = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      primitive::sub_group_barrier, builder.getVoidTy(), builder.getInt1Ty());
  llvm::cast<llvm::Function>(barrier.getCallee())->setConvergent();
  builder.GetInsertBlock()->getParent()->setConvergent();
  builder.CreateCall(barrier, builder.getFalse());
}

}  // namespace heddle::compiler
