// Emits a checked kernel's calls of the monitor: see calls.h.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IRBuilder.h>

#include <string>

#include "compiler/check/calls.h"

namespace heddle::compiler::checking {

class Caller {
 public:
  // Gives every other function that the module defines the work-item as a last parameter. Leaves the builder at the
  // entry's start, after the call that begins the work-item.
  explicit Caller(llvm::Function& entry);

  llvm::Value* number(std::uint64_t value) { return builder.getInt64(value); }
  llvm::Value* address(llvm::Value* pointer) { return builder.CreatePtrToInt(pointer, builder.getInt64Ty()); }

  std::uint64_t text(llvm::StringRef text);  // A Text.
  std::uint64_t line_of(const llvm::Instruction& instruction);

  // The work-item is added before the arguments.
  llvm::CallInst* call(std::string_view name, llvm::ArrayRef<llvm::Value*> arguments);

  // The current function's, at that offset. It is made large enough for a value of so many bytes.
  llvm::Value* parcel(std::uint64_t offset, std::uint64_t value_bytes);

  void finish();  // After the last text.

  llvm::IRBuilder<> builder;

 private:
  llvm::Value* make_item();
  void pass_item_on(llvm::Value* item);

  llvm::Function& entry_;
  llvm::CallInst* begin_ = nullptr;
  llvm::DenseMap<const llvm::Function*, llvm::Value*> items_;
  llvm::DenseMap<const llvm::Function*, llvm::AllocaInst*> parcels_;
  llvm::StringMap<std::uint64_t> texts_;
  std::string all_texts_;
};

}  // namespace heddle::compiler::checking
