// How generated code reads its launch block.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/uses.h"
#include "compiler/kernel/known_field.h"
#include "compiler/launch_block.h"

namespace heddle::compiler {

// Tells LLVM that the block may be read at any time and never changes.
inline void describe_launch_block(llvm::Argument& block, std::size_t bytes) {
  llvm::AttrBuilder attributes(block.getContext());
  attributes.addAttribute(llvm::Attribute::NoAlias).addAttribute(llvm::Attribute::ReadOnly);
  attributes.addAttribute(llvm::Attribute::NoUndef).addDereferenceableAttr(bytes).addAlignmentAttr(max_alignment);
  block.addAttrs(attributes);
}

// Loads a field of the LaunchHeader, or the given dimension of an Extent in it.
inline llvm::Value* load_header_field(llvm::IRBuilder<>& builder, llvm::Value* block, std::size_t offset,
                                      llvm::Value* dimension) {
  llvm::Value* field = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), block, offset);
  llvm::LoadInst* load =
      builder.CreateLoad(builder.getInt64Ty(), builder.CreateInBoundsGEP(builder.getInt64Ty(), field, dimension));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder.getContext(), {}));
  return mark_defined(load);
}

}  // namespace heddle::compiler
