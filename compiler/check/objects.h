// Works out, in a checked kernel's code, which buffer or variable each pointer was derived from.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "compiler/check/caller.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler::checking {

class Objects {
 public:
  using Values = std::array<llvm::Value*, 3>;  // An object, as calls.h has it. One with no name is never spoken of.

  // Emits what it needs at the builder's place, which is the entry's start.
  Objects(llvm::Function& entry, const KernelInfo& kernel, Caller& caller);

  // As values that are there wherever the pointer is. It moves the builder.
  Values origin(llvm::Value* pointer);

  // Whether the bytes are certain to lie in a variable that never changes, or in the launch block.
  bool is_within_constant(llvm::Value* pointer, llvm::Value* bytes) const;

  void finish();  // After the last origin.

 private:
  Values bounded(std::uint64_t label, llvm::Value* pointer, std::size_t bounds_index);
  Values trusted();
  llvm::Value* field(std::size_t offset);
  void add_arguments();
  std::optional<std::uint64_t> size_of(const llvm::Value& object) const;
  const Values* argument_in(llvm::Value* value) const;
  Values find_origin(llvm::Value* pointer);
  Values origin_of_phi(llvm::PHINode& phi);

  llvm::Function& entry_;
  const KernelInfo& kernel_;
  Caller& caller_;
  llvm::IRBuilder<>& builder_;
  std::vector<Values> objects_;
  std::vector<llvm::Instruction*> notes_;     // Only a kernel with a pointer of unknown origin needs these.
  std::map<std::int64_t, Values> arguments_;  // By their offsets in the block.
  llvm::DenseMap<llvm::Value*, Values> origins_;
  bool has_unknown_origins_ = false;
};

}  // namespace heddle::compiler::checking
