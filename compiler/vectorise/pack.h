// The values of a pack of work-items while its code is being built.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// A value that differs between lanes is one vector, across the lanes, for each scalar in it: a float4 has four.
using Components = llvm::SmallVector<llvm::Value*, 4>;

llvm::SmallVector<llvm::Type*, 4> component_types(llvm::Type* type);
unsigned length_of(const llvm::Value* vector);  // 0 for a scalar.
// The scalars of a value of any type, and the reverse, which consumes `scalars` from the front.
void take_apart(llvm::IRBuilder<>& builder, llvm::Value* value, Components& scalars);
llvm::Value* put_together(llvm::IRBuilder<>& builder, llvm::Type* type, llvm::ArrayRef<llvm::Value*>& scalars);

struct PackValue {
  Components components;         // Unless it is uniform.
  llvm::Value* first = nullptr;  // A uniform value, or what a strided one has in lane 0, be that lane active or not.
  llvm::Value* holds = nullptr;  // Whether a checked stride holds.
};

class Pack {
 public:
  Pack(llvm::Function& function, const Divergence& divergence, const SimdHardware& hardware, unsigned lanes);

  llvm::IRBuilder<> builder;
  const Divergence& divergence;
  const SimdHardware& hardware;
  const unsigned lanes;
  llvm::Value* mask = nullptr;                      // The active lanes of the block being built; never none.
  llvm::Value* starting_mask = nullptr;             // Those that have a work-item.
  llvm::DenseSet<const llvm::Value*> window_loads;  // See choose_window_loads.
  struct TakenApart {
    llvm::Value* vector = nullptr;
    llvm::Value* mask = nullptr;
    llvm::BasicBlock* block = nullptr;
    Components scalars;
  } last_offsets;  // Gathers of a record's fields follow each other, and share these.

  // These take values of the scalar function.
  void define(const llvm::Value* original, PackValue value);
  bool is_uniform(const llvm::Value* original) const { return divergence.shape(original).is_uniform(); }
  Components components(llvm::Value* original);
  llvm::Value* first(llvm::Value* original) const;
  llvm::Value* holds(const llvm::Value* original);
  // Inserts a copy of a scalar instruction, with each operand replaced by `operand(it)`.
  llvm::Instruction* copy(const llvm::Instruction& original, llvm::function_ref<llvm::Value*(llvm::Value*)> operand);

  llvm::VectorType* vector_of(llvm::Type* type) const { return llvm::FixedVectorType::get(type, lanes); }
  llvm::Value* splat(llvm::Value* scalar) { return builder.CreateVectorSplat(lanes, scalar); }
  llvm::Constant* lane_multiples(llvm::Type* integer, std::int64_t stride) const;
  bool is_full() const;  // Whether every lane is known to be active.
  bool has_first_lane() const { return is_full() || mask == starting_mask; }  // Whether lane 0 is known to be.
  llvm::Value* mask_bits(llvm::Value* of) { return builder.CreateBitCast(of, builder.getIntNTy(lanes)); }
  llvm::Value* any(llvm::Value* of) { return builder.CreateIsNotNull(mask_bits(of)); }
  llvm::Value* all(llvm::Value* of) { return builder.CreateIsNull(builder.CreateNot(mask_bits(of))); }

  llvm::BasicBlock* new_block(const llvm::Twine& name);
  llvm::AllocaInst* variable(llvm::Type* type);
  // Stack space for one vector of the pack; the same for the same index, so good only within one operation.
  llvm::Value* spill_slot(std::size_t index);
  // Builds `condition ? usual() : rare()`.
  Components branch(llvm::Value* condition, llvm::function_ref<Components()> usual,
                    llvm::function_ref<Components()> rare);

 private:
  llvm::Function& function_;
  llvm::DenseMap<const llvm::Value*, PackValue> values_;
  std::vector<llvm::Value*> spill_slots_;
};

// The same bits of each lane as components of another element type. One of the two sizes divides the other.
Components regroup(Pack& pack, Components from, llvm::Type* element);

}  // namespace heddle::compiler
