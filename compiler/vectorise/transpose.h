// Between the order of memory, where a work-item's components lie together, and one vector for each component.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// A shuffle within 128 bits is the cheapest kind on every processor, so data is moved in *chunks* of that size, and
// shuffled only within them. Chunks are in the order of memory.
inline constexpr unsigned chunk_bytes = 16;

// For `count` elements of that type in each lane.
bool transposes_by_chunks(const llvm::Type* element, unsigned count);

Components components_from_chunks(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> chunks, unsigned count);
Components chunks_from_components(llvm::IRBuilder<>& builder, const Components& components);

// The components that `whole` interleaves; none if it does not.
Components interleaved_by(llvm::ShuffleVectorInst& whole, unsigned lanes);

// Rewrites in that way the shuffles that follow wide loads and lead to wide stores.
void transpose_by_chunks(llvm::Function& pack, unsigned lanes);

}  // namespace heddle::compiler
