#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

constexpr std::uint64_t most_constant_bytes = 48 << 10;  // Of a module's 64 KiB, less what pad_tables may add.
constexpr std::uint64_t least_table_bytes = 512;         // What each is counted as, for the same reason.

// An estimate, which decides only speed: what is not computed from a thread's index is the same in all of a warp.
llvm::DenseSet<const llvm::Value*> varying_values(const llvm::Function& entry) {
  llvm::SetVector<const llvm::Value*> varying;
  for (const llvm::Instruction& instruction : llvm::instructions(entry)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Intrinsic::ID id = call ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
    if (llvm::isa<llvm::AllocaInst>(instruction) || instruction.isAtomic() ||
        (call && (id == llvm::Intrinsic::not_intrinsic || id == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x ||
                  id == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_y || id == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_z)))
      varying.insert(&instruction);
  }
  for (std::size_t index = 0; index < varying.size(); ++index) varying.insert_range(varying[index]->users());
  return {varying.begin(), varying.end()};
}

bool is_only_read_in_step(const llvm::Value& pointer, const llvm::Function& entry,
                          const llvm::DenseSet<const llvm::Value*>& varying) {
  return llvm::all_of(pointer.users(), [&](const llvm::User* user) {
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(user))
      return load->isSimple() && load->getFunction() == &entry && !varying.contains(load);
    return llvm::isa<llvm::GEPOperator>(user) && is_only_read_in_step(*user, entry, varying);
  });
}

// Its users are loads and offsets, as are theirs.
void move_uses(llvm::Value& from, llvm::Value& to) {
  for (llvm::Use& use : llvm::make_early_inc_range(from.uses())) {
    if (&from != &to) use.set(&to);
    if (!llvm::isa<llvm::GetElementPtrInst>(use.getUser())) continue;
    use.getUser()->mutateType(to.getType());
    move_uses(*use.getUser(), *use.getUser());
  }
}

}  // namespace

void use_constant_cache(llvm::Function& entry) {
  llvm::Module& module = *entry.getParent();
  const llvm::DenseSet<const llvm::Value*> varying = varying_values(entry);
  std::uint64_t used_bytes = 0;
  for (llvm::GlobalVariable* table : llvm::to_vector(llvm::make_pointer_range(module.globals()))) {
    table->removeDeadConstantUsers();
    const std::uint64_t bytes =
        std::max<std::uint64_t>(module.getDataLayout().getTypeAllocSize(table->getValueType()), least_table_bytes);
    if (!table->isConstant() || table->getAddressSpace() != nvptx_global || used_bytes + bytes > most_constant_bytes ||
        table->getInitializer()->needsRelocation() || !is_only_read_in_step(*table, entry, varying))
      continue;
    used_bytes += bytes;
    auto* moved =
        new llvm::GlobalVariable(module, table->getValueType(), true, table->getLinkage(), table->getInitializer(), "",
                                 table, table->getThreadLocalMode(), nvptx_constant);
    moved->setAlignment(module.getDataLayout().getPreferredAlign(table));
    moved->takeName(table);
    llvm::convertUsersOfConstantsToInstructions({table});
    move_uses(*table, *moved);
    table->eraseFromParent();
  }
}

}  // namespace heddle::compiler::ptx
