// Makes a function follow its uninitialised values, in the manner of MemorySanitizer (Stepanov and Serebryany, 2015).
// To read one is no bug, as kernels often load more than they use. The monitor is told when one decides a branch or an
// address, or reaches global memory.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "compiler/check/caller.h"
#include "compiler/check/padding.h"

namespace heddle::compiler::checking {

// Only the values that may come from an unset mark, or from local or private memory, get any code.
class UnsetValues {
 public:
  // The function's own, with each definition before its uses but for phis.
  UnsetValues(llvm::ArrayRef<llvm::Instruction*> instructions, const Members& members, Caller& caller);

  // For each instruction in that order, before the call for its access, if it has one.
  void visit(llvm::Instruction& instruction);

  // These emit at the builder's place. The first fills in the parcel for an access, and gives flags for its mode. The
  // second takes from the parcel what the call has put there.
  std::uint64_t pack(llvm::Instruction& access);
  void unpack(llvm::Instruction& access);

  void finish();

 private:
  using Values = llvm::DenseSet<const llvm::Value*>;

  // The bits are integers in the shape of the value. The origin is 0 exactly if they all are.
  struct Shadow {
    llvm::Value* bits = nullptr;
    llvm::Value* origin = nullptr;
  };

  llvm::Type* bits_type(llvm::Type* type) const;
  Shadow shadow_of(llvm::Value* value) const;
  llvm::Value* has_any(llvm::Value* bits);
  llvm::Value* spread(llvm::Value* condition, llvm::Type* type);
  Shadow wholly(llvm::Value* origin, llvm::Type* type);
  llvm::Value* either(llvm::Value* a, llvm::Value* b);
  llvm::Value* origin_of_operands(llvm::Instruction& instruction);

  Shadow derive(llvm::Instruction& instruction);
  Shadow derive_choice(llvm::SelectInst& choice);
  llvm::Value* exact_bits(llvm::Instruction& instruction);
  void require(llvm::Instruction& user, llvm::Value* value, Need need);
  void require_operands(llvm::Instruction& instruction);

  const Members& members_;
  Caller& caller_;
  llvm::IRBuilder<>& builder_;
  const llvm::DataLayout& data_;
  Values suspects_;  // May be uninitialised.
  Values unread_;    // Of those, the ones whose origin may have no line yet.
  llvm::DenseMap<const llvm::Value*, Shadow> shadows_;
  std::vector<llvm::PHINode*> phis_;
  // Of the last copy that was visited. The calls for its accesses hide where its pointers come from.
  struct {
    std::uint64_t needed_parts = 0;
    bool may_be_padding = false;
  } copy_;
};

}  // namespace heddle::compiler::checking
