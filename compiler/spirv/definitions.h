// What each id has been defined as so far, and the IR that is being made.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <deque>

#include "compiler/spirv/outline.h"
#include "compiler/spirv/types.h"

namespace heddle::compiler::spirv {

struct TypedValue {
  llvm::Value* ir = nullptr;  // Of the type's own IR type, unless it is a function.
  const Type* type = nullptr;
  bool is_in_packed_struct = false;  // A pointer that may lack its type's alignment.
};

// The accessors refuse an id that is not what they ask for.
class Definitions {
 public:
  Definitions(const Outline& outline, llvm::Module& module);

  const Outline& outline() const { return outline_; }
  llvm::Module& module() const { return module_; }
  llvm::LLVMContext& context() const { return module_.getContext(); }

  void add(Type type);
  const Type& type(Id id) const;
  const Type& data_type(Id id) const;
  const Type& pointee(const Type& pointer) const;  // One that has a size.
  std::uint64_t bytes_in(const Type& type) const;

  void add(Id id, const TypedValue& value);
  void forget(Id id) { values_.erase(id); }
  TypedValue value(Id id) const;
  TypedValue function(Id id) const;
  std::uint64_t number(Id id) const;  // An integer constant's.

  // Whether it holds an address that differs between work-items or groups, and so cannot be kept in constant memory.
  bool has_own_address(const llvm::Constant& constant) { return facts_of(constant).has_own_address; }

  // Counts IR whose size the module's own does not bound, and refuses once there is too much.
  void spend(std::uint64_t instructions);
  // For an array or a struct that an instruction takes or gives whole.
  void spend_on_value(const Type& type);

 private:
  struct ConstantFacts {
    std::uint64_t terms = 0;  // In its longest expression of addresses.
    bool has_own_address = false;
  };

  ConstantFacts facts_of(const llvm::Constant& constant);

  const Outline& outline_;
  llvm::Module& module_;
  std::deque<Type> all_types_;
  llvm::DenseMap<Id, Type*> types_;
  llvm::DenseMap<Id, TypedValue> values_;
  llvm::DenseMap<const llvm::Constant*, ConstantFacts> facts_;
  const std::uint64_t most_spent_;
  std::uint64_t spent_ = 0;
};

}  // namespace heddle::compiler::spirv
