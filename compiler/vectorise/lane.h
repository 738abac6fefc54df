// The markers by which a work-item's code tells the vectoriser what differs between the lanes of a pack.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/uses.h"

namespace heddle::compiler {

inline constexpr unsigned max_lanes = 64;  // A mask fits in one integer register.

// i64 f(i64 first): `first` plus the index of the work-item in its pack.
inline constexpr llvm::StringLiteral lane_marker = "__heddle_lane";

// i1 f(i1): whether it is true in every active lane.
inline constexpr llvm::StringLiteral all_lanes_marker = "__heddle_all_lanes";

// Metadata on a load: the stride that its result probably has across a pack.
inline constexpr llvm::StringLiteral stride_hint = "heddle.stride";

// An attribute of a function: see LaunchHeader::has_small_buffers.
inline constexpr llvm::StringLiteral small_buffers_attribute = "heddle-small-buffers";
// Of a function whose packs would take too long to compile if scattered accesses were written out for each lane.
inline constexpr llvm::StringLiteral compact_attribute = "heddle-compact";

// The caller promises that the result is less than `limit`.
inline llvm::Value* plus_lane(llvm::IRBuilder<>& builder, llvm::Value* first, std::uint64_t limit) {
  llvm::Type* type = builder.getInt64Ty();
  auto* marker = llvm::cast<llvm::Function>(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(lane_marker, type, type).getCallee());
  mark_pure(*marker);
  llvm::CallInst* call = builder.CreateCall(marker, first);
  call->addRangeRetAttr({llvm::APInt(64, 0), llvm::APInt(64, limit)});
  return call;
}

inline llvm::Value* in_all_lanes(llvm::IRBuilder<>& builder, llvm::Value* condition) {
  llvm::Type* type = builder.getInt1Ty();
  auto* marker = llvm::cast<llvm::Function>(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(all_lanes_marker, type, type).getCallee());
  mark_pure(*marker);
  return builder.CreateCall(marker, condition);
}

// The address of this lane's element in an array of `element_bytes` elements, one for each lane.
inline llvm::Value* lane_element(llvm::IRBuilder<>& builder, llvm::Value* array, std::uint64_t element_bytes) {
  llvm::Value* lane = plus_lane(builder, builder.getInt64(0), max_lanes);
  return builder.CreatePtrAdd(array, builder.CreateNSWMul(lane, builder.getInt64(element_bytes)));
}

}  // namespace heddle::compiler
