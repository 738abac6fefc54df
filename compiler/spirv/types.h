// SPIR-V's types, and LLVM's for them.
#pragma once

#include <llvm/IR/Type.h>

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/spirv/instruction.h"

namespace heddle::compiler::spirv {

struct ImageKind {
  unsigned dimensions = 0;
  bool is_array = false;
  bool is_buffer = false;
  bool is_depth = false;
  spv::AccessQualifier access = spv::AccessQualifier::ReadOnly;

  std::string name() const;  // OpenCL C's, without its "_t".
};

// Images, samplers and events have the types that link_builtins gives them.
struct Type {
  Id id = Id::none;
  Op kind = Op::OpNop;
  llvm::Type* ir = nullptr;
  // Of a pointer, a vector, an array or a sampled image. A pointer has none while it is only declared.
  const Type* element = nullptr;
  std::vector<const Type*> members;  // Of a struct. A function's are its result and then its parameters.
  ImageKind image;
  bool holds_packed_struct = false;

  // What LLVM will have to walk. The counts saturate.
  std::uint64_t scalars = 1;  // In a value; a vector counts as one.
  std::uint64_t nested_members = 1;
  std::size_t depth = 0;

  // Whether there can be a value of it.
  bool is_data() const { return kind != Op::OpTypeVoid && kind != Op::OpTypeFunction && kind != Op::OpTypeOpaque; }
};

class Definitions;

// Does nothing, and says so, unless the instruction declares a type.
bool declare_type(const Instruction& declaration, Definitions& definitions);

unsigned address_space_of(spv::StorageClass storage);

// These take a scalar as a vector of one.
unsigned components_in(const llvm::Type* type);
llvm::Type* vector_of(llvm::Type* scalar, unsigned components);

// OpenCL C's name for a number or a vector of them; empty for any other type.
std::string opencl_name(const llvm::Type* type, bool is_signed);

}  // namespace heddle::compiler::spirv
