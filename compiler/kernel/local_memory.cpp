#include "compiler/kernel/local_memory.h"

#include "compiler/ir/uses.h"

namespace heddle::compiler {

LocalLayout lay_out_local_variables(const llvm::Function& kernel) {
  const llvm::DataLayout& data = kernel.getDataLayout();
  LocalLayout layout;
  for (const llvm::GlobalValue* global : reachable_from({&kernel}))
    if (is_local_variable(global)) layout.places.push_back({llvm::cast<llvm::GlobalVariable>(global), 0});

  // Arrays start on a cache line, so that a pack's access does not straddle two.
  constexpr llvm::Align cache_line = llvm::Align::Constant<64>();
  const auto size = [&](const LocalLayout::Place& place) -> std::uint64_t {
    return data.getTypeAllocSize(place.variable->getValueType());
  };
  const auto alignment = [&](const LocalLayout::Place& place) {
    return std::max(place.variable->getAlign().valueOrOne(), llvm::commonAlignment(cache_line, size(place)));
  };
  llvm::sort(layout.places, [&](const auto& a, const auto& b) { return alignment(a) > alignment(b); });
  for (LocalLayout::Place& place : layout.places) {
    place.offset = layout.bytes;
    layout.bytes += llvm::alignTo(size(place), alignment(place));
  }
  return layout;
}

}  // namespace heddle::compiler
