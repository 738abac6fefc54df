#include "compiler/vectorise/array_views.h"

#include <llvm/ADT/SetVector.h>

#include "compiler/vectorise/places.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

// A matrix's pitch is an int in most kernels, and is hardly ever 1.
bool multiplies_by_stride(const llvm::Instruction& instruction, const Divergence& divergence) {
  return instruction.getOpcode() == llvm::Instruction::Mul && instruction.getType()->isIntegerTy(64) &&
         llvm::any_of(instruction.operand_values(), [&](const Value* factor) {
           return divergence.shape(factor).is_uniform() &&
                  !llvm::isa<llvm::Constant, llvm::SExtInst, llvm::ZExtInst>(factor);
         });
}

}  // namespace

bool is_through_view(const llvm::Instruction& access, const Divergence& divergence) {
  constexpr std::size_t most_values = 128;
  const Value* address = llvm::getLoadStorePointerOperand(&access);
  if (llvm::getLoadStoreType(&access)->isVectorTy() || !divergence.shape(address).is_varying()) return false;
  llvm::SmallSetVector<const Value*, 16> terms;
  terms.insert(address);
  bool has_stride = false;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto* term = llvm::dyn_cast<llvm::Instruction>(terms[i]);
    if (!term || !divergence.shape(term).is_varying()) continue;
    if (i > most_values || term->mayReadFromMemory()) return false;  // An index that is loaded is taken to be random.
    has_stride |= multiplies_by_stride(*term, divergence);
    terms.insert_range(term->operand_values());
  }
  return has_stride;
}

Components access_view(Pack& pack, llvm::Instruction& access, llvm::function_ref<Components()> otherwise) {
  llvm::Type* type = llvm::getLoadStoreType(&access);
  const std::uint64_t bytes = access.getDataLayout().getTypeStoreSize(type);
  const std::optional<Places> places = places_of(pack, llvm::getLoadStorePointerOperand(&access));
  if (!places || places->are_narrow() || places->scale == 0 || bytes % places->scale != 0) return otherwise();

  llvm::IRBuilder<>& builder = pack.builder;
  Value* offsets = builder.CreateFreeze(places->offsets);
  Value* first = builder.CreateExtractElement(offsets, std::uint64_t{0});
  Value* distances = builder.CreateSub(offsets, pack.splat(first));
  const auto all_step_by = [&](std::uint64_t step) {
    Value* expected = pack.lane_multiples(builder.getInt64Ty(), static_cast<std::int64_t>(step));
    Value* astray = builder.CreateOrReduce(builder.CreateXor(distances, expected));
    return builder.CreateAnd(pack.all(pack.mask), builder.CreateIsNull(astray));
  };
  Value* start = places->at(builder, first);
  const llvm::Align alignment = std::min(llvm::getLoadStoreAlignment(&access), llvm::Align(bytes));
  Value* are_side_by_side = all_step_by(bytes / places->scale);
  if (llvm::isa<llvm::StoreInst>(access)) {
    const auto store = [&] {
      builder.CreateAlignedStore(pack.components(access.getOperand(0)).front(), start, alignment);
      return Components();
    };
    return pack.branch(are_side_by_side, store, otherwise);
  }
  const auto load = [&] { return Components{builder.CreateAlignedLoad(pack.vector_of(type), start, alignment)}; };
  const auto broadcast = [&] { return Components{pack.splat(builder.CreateAlignedLoad(type, start, alignment))}; };
  return pack.branch(are_side_by_side, load, [&] { return pack.branch(all_step_by(0), broadcast, otherwise); });
}

}  // namespace heddle::compiler
