// An instruction while it is being turned into IR, and the table of those that can be.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include <functional>

#include "compiler/spirv/definitions.h"

namespace heddle::compiler::spirv {

// Operands are counted from after the result. Each accessor refuses one that is not of the kind that it names, since
// LLVM's builder checks nothing.
class Operation : public Instruction {
 public:
  Operation(const Instruction& instruction, Definitions& definitions, llvm::IRBuilder<>& builder)
      : Instruction(instruction), definitions(definitions), builder(builder) {}

  const Decorations& decorations() const { return definitions.outline().decorations_of(result); }
  llvm::Type* result_type() const { return definitions.data_type(type).ir; }
  // These three, and the accessors of the same names, also take vectors.
  llvm::Type* integer_result() const;
  llvm::Type* real_result() const;
  llvm::Type* number_result() const;
  llvm::Type* pointer_result() const;

  TypedValue operand(std::size_t index) const { return definitions.value(id(index)); }
  llvm::Value* value(std::size_t index) const;
  llvm::Value* value(std::size_t index, const llvm::Type* wanted) const;
  llvm::Value* value(std::size_t index, Op kind) const;
  llvm::Value* integers(std::size_t index) const;
  llvm::Value* reals(std::size_t index) const;
  llvm::Value* numbers(std::size_t index) const;
  llvm::Value* booleans(std::size_t index) const;
  llvm::Value* pointer(std::size_t index) const { return value(index, Op::OpTypePointer); }
  // A scalar of any width, taken as unsigned and brought to `bits`.
  llvm::Value* integer(std::size_t index, unsigned bits) const;
  template <class Enumeration>
  Enumeration constant(std::size_t index) const {
    return static_cast<Enumeration>(definitions.number(id(index)));
  }

  // A scalar is a vector of one to these.
  llvm::Value* component(llvm::Value* vector, unsigned index) const;
  llvm::Value* make_vector(unsigned components, llvm::function_ref<llvm::Value*(unsigned)> make_component) const;
  llvm::Value* splat(llvm::Value* scalar, const llvm::Type* shape) const;

  llvm::AllocaInst* make_variable(llvm::Type* held) const;

  Definitions& definitions;
  llvm::IRBuilder<>& builder;
};

void require_same_shape(const llvm::Type* a, const llvm::Type* b);

// It gives the result, if the instruction has one. It makes no blocks.
using Translator = std::function<llvm::Value*(const Operation&)>;
using Translators = llvm::DenseMap<Op, Translator>;

// Each file of instructions keeps its translators to itself, and puts them into the table.
void add_arithmetic(Translators& table);
void add_atomics(Translators& table);
void add_bits(Translators& table);
void add_composites(Translators& table);
void add_conversions(Translators& table);
void add_groups(Translators& table);
void add_images(Translators& table);
void add_memory(Translators& table);
void add_opencl_std(Translators& table);
void add_sub_groups(Translators& table);

// For any instruction but a declaration or one of control flow.
llvm::Value* translate(const Operation& operation);

}  // namespace heddle::compiler::spirv
