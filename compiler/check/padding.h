// Tells the bytes of a type that hold values from its padding, which a program may leave uninitialised.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <vector>

namespace heddle::compiler::checking {

struct ByteRun {
  std::uint64_t offset;
  std::uint64_t bytes;
};

// The fourth component of a vector of three is padding. So is a union within a struct, as any of it may be unused.
class Members {
 public:
  enum class Without { nothing, pointers, arrays };

  explicit Members(const llvm::Module& module);

  // In order. Only the first of very many runs are kept apart from the padding between them.
  std::vector<ByteRun> runs(llvm::Type* type, Without without) const;

 private:
  bool is_padding(llvm::StructType* record, unsigned index) const;
  void find(llvm::Type* type, std::uint64_t offset, Without without, std::vector<ByteRun>& runs) const;

  const llvm::DataLayout& data_;
  llvm::DenseSet<std::pair<llvm::StructType*, std::uint64_t>> addressed_;  // By some instruction.
};

// Null unless the copy is plainly of one whole struct.
llvm::StructType* copied_type(const llvm::MemTransferInst& copy);

}  // namespace heddle::compiler::checking
