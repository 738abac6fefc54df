// What both targets need to lower the primitives of sub-groups.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/compiler.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {

inline constexpr auto warp_lanes = static_cast<std::uint32_t>(SubGroupSize::warp);

inline llvm::Value* call_query(llvm::IRBuilder<>& builder, std::string_view name, llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> dimension = {}) {
  const std::vector<llvm::Type*> parameters(dimension.size(), builder.getInt32Ty());
  llvm::FunctionCallee query = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      name, llvm::FunctionType::get(result, parameters, false));
  mark_pure(*llvm::cast<llvm::Function>(query.getCallee()));
  return builder.CreateCall(query, dimension);
}

struct PlaceInGroup {  // As 32-bit integers.
  llvm::Value* item;   // The linear local id.
  llvm::Value* items;  // The size of the group.
};

inline PlaceInGroup place_in_group(llvm::IRBuilder<>& builder) {
  const auto ask = [&](std::string_view name, unsigned dimension) {
    return builder.CreateTrunc(call_query(builder, name, builder.getInt64Ty(), builder.getInt32(dimension)),
                               builder.getInt32Ty());
  };
  PlaceInGroup place{builder.getInt32(0), builder.getInt32(1)};
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    place.item = builder.CreateAdd(place.item, builder.CreateMul(ask(primitive::local_id, dimension), place.items));
    place.items = builder.CreateMul(place.items, ask(primitive::local_size, dimension));
  }
  return place;
}

}  // namespace heddle::compiler
