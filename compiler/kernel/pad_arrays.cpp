#include "compiler/kernel/pad_arrays.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

llvm::ArrayType* margin_for(llvm::Align alignment, llvm::LLVMContext& context) {
  constexpr std::uint64_t least_bytes = 64;
  return llvm::ArrayType::get(llvm::Type::getInt8Ty(context), llvm::alignTo(least_bytes, alignment));
}

void pad_table(llvm::GlobalVariable& table) {
  const llvm::Align alignment = table.getDataLayout().getPreferredAlign(&table);
  llvm::ArrayType* margin = margin_for(alignment, table.getContext());
  llvm::Constant* zeros = llvm::Constant::getNullValue(margin);
  llvm::Constant* contents = llvm::ConstantStruct::getAnon({zeros, table.getInitializer(), zeros}, /*Packed=*/true);
  auto* padded = new llvm::GlobalVariable(*table.getParent(), contents->getType(), true, table.getLinkage(), contents,
                                          "", &table, llvm::GlobalValue::NotThreadLocal, table.getAddressSpace());
  padded->setAlignment(alignment);
  padded->takeName(&table);
  llvm::IRBuilder<> folder(table.getContext());
  table.replaceAllUsesWith(folder.CreateConstGEP1_64(folder.getInt8Ty(), padded, margin->getNumElements()));
  table.eraseFromParent();
}

void pad_variable(llvm::AllocaInst& variable) {
  llvm::IRBuilder<> builder(&variable);
  llvm::ArrayType* margin = margin_for(variable.getAlign(), variable.getContext());
  llvm::AllocaInst* padded = builder.CreateAlloca(
      llvm::StructType::get(variable.getContext(), {margin, variable.getAllocatedType(), margin}, /*isPacked=*/true));
  padded->setAlignment(variable.getAlign());
  for (llvm::Use& use : llvm::make_early_inc_range(variable.uses()))
    if (llvm::isa<llvm::LifetimeIntrinsic>(use.getUser())) use.set(padded);
  replace_and_erase(variable, builder.CreateConstGEP1_64(builder.getInt8Ty(), padded, margin->getNumElements()));
}

}  // namespace

void pad_tables(llvm::Module& module) {
  for (llvm::GlobalVariable& table : llvm::make_early_inc_range(module.globals()))
    if (table.isConstant() && table.hasLocalLinkage() && table.getValueType()->isAggregateType() &&
        !is_in_an_initialiser(table))  // PTX allows only one offset from an address there.
      pad_table(table);
}

void pad_private_arrays(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
          variable && !variable->isArrayAllocation() && variable->getAllocatedType()->isAggregateType())
        pad_variable(*variable);
}

}  // namespace heddle::compiler
