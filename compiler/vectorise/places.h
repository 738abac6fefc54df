// The addresses of a pack's lanes as one base and a vector of offsets, which is as narrow as it can be: a gather of
// sixteen 64-bit addresses is two instructions, and of 32-bit offsets one.
#pragma once

#include <optional>

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

struct Places {  // A lane's address is base + scale * offset.
  llvm::Value* base;
  llvm::Value* offsets;  // Signed, of 32 or 64 bits.
  std::uint64_t scale;   // In bytes.

  bool are_narrow() const { return offsets->getType()->getScalarSizeInBits() == 32; }
  // Takes one offset or a vector of them.
  llvm::Value* at(llvm::IRBuilder<>& builder, llvm::Value* offset) const;
  llvm::Value* addresses(llvm::IRBuilder<>& builder) const { return at(builder, offsets); }
  // The offsets, but with that of an active lane in each idle one.
  llvm::Value* loadable_offsets(Pack& pack) const;
  // Scalar addresses, from those. They must be narrow.
  Components of_each_lane(Pack& pack) const;
};

// For an address of the scalar function. Gives nothing if it is not an offset from a uniform pointer.
std::optional<Places> places_of(Pack& pack, llvm::Value* address);

}  // namespace heddle::compiler
