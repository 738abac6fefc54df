#include "compiler/footprint/watch.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/access.h"

namespace heddle::compiler::footprint {
namespace {

constexpr llvm::StringLiteral reporter_name = "__heddle_report_access";

thread_local AccessWatcher* thread_watcher = nullptr;

void report(std::uint64_t address, std::uint64_t bytes, std::uint32_t writes) {
  if (thread_watcher) thread_watcher->touch(address, bytes, writes != 0);
}

}  // namespace

void report_accesses(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* number = builder.getInt64Ty();
  llvm::FunctionCallee reporter =
      module.getOrInsertFunction(reporter_name, builder.getVoidTy(), number, number, builder.getInt32Ty());
  auto& declaration = *llvm::cast<llvm::Function>(reporter.getCallee());
  declaration.setOnlyAccessesInaccessibleMemory();
  declaration.setDoesNotThrow();

  for (llvm::Function& function : module) {
    function.removeFnAttr(llvm::Attribute::Memory);
    function.removeFnAttr(llvm::Attribute::Speculatable);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      for (const llvm::Use& use : instruction.operands()) {
        const std::optional<DirectAccess> direct = direct_access(use);
        if (!direct || is_within_group(*use) || llvm::isa<llvm::GlobalVariable>(llvm::getUnderlyingObject(use)))
          continue;
        builder.SetInsertPoint(&instruction);
        for (const bool writes : {false, true})
          if (writes ? direct->access.writes : direct->access.reads)
            builder.CreateCall(reporter, {builder.CreatePtrToInt(use, number),
                                          builder.CreateZExt(direct->bytes, number), builder.getInt32(writes ? 1 : 0)});
      }
    }
  }
}

std::optional<std::uintptr_t> reporter_address(llvm::StringRef name) {
  return name == reporter_name ? std::optional(reinterpret_cast<std::uintptr_t>(&report)) : std::nullopt;
}

void set_watcher(AccessWatcher* watcher) { thread_watcher = watcher; }

}  // namespace heddle::compiler::footprint
