// How a value differs between the lanes of a pack.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instruction.h>

#include <cstdint>

namespace heddle::compiler {

// A stride serves only to choose how memory is accessed: a strided value is still computed in every lane.
struct Shape {
  enum class Kind { uniform, strided, varying };

  Kind kind = Kind::uniform;
  std::int64_t stride = 0;  // Each lane has this much more than the one before, modulo the type's size.
  bool checked = false;     // The stride is only likely, and code tests it in each pack.
  bool may_wrap = false;    // The active lanes may run past an end of the type's signed range. Idle ones always may.

  static Shape varying() { return {.kind = Kind::varying}; }
  bool is_uniform() const { return kind == Kind::uniform; }
  bool is_strided() const { return kind == Kind::strided; }
  bool is_varying() const { return kind == Kind::varying; }
  bool operator==(const Shape&) const = default;
};

// The shape of a value that has one or the other, the same in every lane.
Shape either(const Shape& a, const Shape& b);

// Why an instruction keeps a stride, which decides how code finds its first lane and tests a likely stride.
enum class StrideRule {
  linear,      // It holds whenever the operands' strides do.
  extension,   // It holds unless the operand wraps.
  index,       // An extension for an access by all its lanes, which would leave its buffer if the operand wrapped.
  monotone,    // It holds if the operand does not wrap, and the first and last lanes agree with it.
  set_bits,    // It holds if the bits that differ between lanes are all set in the other operand...
  clear_bits,  // ...or all clear.
  choice,      // A select, which holds if every lane takes the side with the stride.
  observed,    // A hinted load, whose lanes are compared.
};

struct Derivation {
  Shape shape;
  StrideRule rule = StrideRule::linear;
  unsigned operand = 0;    // The operand that the rule speaks of.
  bool is_signed = false;  // The sense in which it must not wrap.
};

// For an instruction that is not a phi.
Derivation derive_shape(const llvm::Instruction& instruction, llvm::function_ref<Shape(const llvm::Value*)> shape_of);

// For an extension with a stride: whether lane 0, if it is idle, may lie across an end of the narrow type's range from
// the active lanes.
bool may_wrap_in_idle_lanes(const llvm::Instruction& extension, const Shape& shape);

// Whether every lane must run the instruction for itself, even with uniform operands.
bool acts_once_per_lane(const llvm::Instruction& instruction);

}  // namespace heddle::compiler
