// Infers what a function may do to the memory behind a pointer argument.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Argument.h>
#include <llvm/IR/User.h>

#include <optional>

namespace heddle::compiler {

struct Access {
  bool reads = false;
  bool writes = false;
};

struct DirectAccess {
  Access access;
  llvm::Value* bytes;  // An integer.
};

// What a load, store, atomic operation or block copy does at this operand, if that is one of its addresses.
std::optional<DirectAccess> direct_access(const llvm::Use& use);

// Whether the instruction gives a pointer into the same memory as its operands.
bool derives_pointer(const llvm::User& user);

// Whether the instruction neither follows its pointer nor passes it on.
bool only_inspects(const llvm::User& user);

// Whether the pointer is certain to be to private or local memory.
bool is_within_group(const llvm::Value& pointer);

// Whether it may be a way for work-groups to signal to each other, or to the host.
bool reaches_other_groups(const llvm::Instruction& instruction);

// Follows the pointer through calls. It expects variables in registers: a pointer that is stored, or turned into an
// integer, has escaped, and counts as read and written.
class AccessAnalysis {
 public:
  Access through(const llvm::Value& pointer);

 private:
  llvm::DenseMap<const llvm::Value*, Access> known_;
};

}  // namespace heddle::compiler
