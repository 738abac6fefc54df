#include "compiler/vectorise/places.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/ir/address_space.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

// An index that is a varying part plus a uniform one, such as a row's start and a loop's counter, in that order.
std::optional<std::pair<Value*, Value*>> as_exact_sum(Pack& pack, Value* index) {
  auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(index);
  if (!sum || sum->getOpcode() != llvm::Instruction::Add ||
      !(sum->getType()->isIntegerTy(64) || sum->hasNoSignedWrap()))
    return std::nullopt;
  const unsigned uniform = pack.is_uniform(sum->getOperand(0)) ? 0 : 1;
  if (!pack.is_uniform(sum->getOperand(uniform))) return std::nullopt;
  return std::pair(sum->getOperand(1 - uniform), sum->getOperand(uniform));
}

// An unsigned index becomes a signed one that is 2^31 less, from a base that much further on.
Places with_one_index(Pack& pack, Value* base, Value* index, std::uint64_t scale) {
  llvm::IRBuilder<>& builder = pack.builder;
  const llvm::DataLayout& data = builder.GetInsertBlock()->getDataLayout();
  const auto* extension = llvm::dyn_cast<llvm::ZExtInst>(index);
  const bool extends_a_word = (llvm::isa<llvm::SExtInst>(index) || (extension && extension->hasNonNeg())) &&
                              llvm::cast<llvm::CastInst>(index)->getSrcTy()->isIntegerTy(32);
  if (extends_a_word) return with_one_index(pack, base, llvm::cast<llvm::CastInst>(index)->getOperand(0), scale);
  if (const auto sum = as_exact_sum(pack, index)) {
    Value* shift =
        builder.CreateMul(builder.CreateSExt(pack.first(sum->second), builder.getInt64Ty()), builder.getInt64(scale));
    return with_one_index(pack, builder.CreatePtrAdd(base, shift), sum->first, scale);
  }
  const bool is_signed = llvm::ComputeMaxSignificantBits(index, data) <= 32;
  if (!is_signed && llvm::computeKnownBits(index, data).countMaxActiveBits() > 32)
    return {base, pack.components(index).front(), scale};
  Places places{base, builder.CreateTrunc(pack.components(index).front(), pack.vector_of(builder.getInt32Ty())), scale};
  if (is_signed) return places;
  constexpr std::uint64_t bias = std::uint64_t{1} << 31;
  places.base = builder.CreatePtrAdd(base, builder.getInt64(bias * scale));
  places.offsets = builder.CreateXor(places.offsets, bias);
  return places;
}

// Offsets pass through memory, two at a time, which takes half as long as extracting them. They are stored 256 bits at
// a time, since Skylake cannot forward the upper half of a wider store.
Components scalars_of(Pack& pack, Value* offsets) {
  llvm::IRBuilder<>& builder = pack.builder;
  const auto slot = [&](unsigned lane) {
    return builder.CreateConstGEP1_32(builder.getInt32Ty(), pack.spill_slot(0), lane);
  };
  const unsigned slice = std::min(pack.lanes, 8U);
  for (unsigned lane = 0; lane < pack.lanes; lane += slice)
    builder.CreateAlignedStore(builder.CreateShuffleVector(offsets, llvm::createSequentialMask(lane, slice, 0)),
                               slot(lane), llvm::Align(16), /*isVolatile=*/true);
  Components scalars;
  for (unsigned lane = 0; lane < pack.lanes; lane += 2) {
    Value* pair = builder.CreateAlignedLoad(builder.getInt64Ty(), slot(lane), llvm::Align(8), /*isVolatile=*/true);
    scalars.push_back(builder.CreateTrunc(pair, builder.getInt32Ty()));
    scalars.push_back(builder.CreateAShr(pair, 32));
  }
  return scalars;
}

}  // namespace

Value* Places::at(llvm::IRBuilder<>& builder, Value* offset) const {
  return builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), scale), base, offset);
}

Value* Places::loadable_offsets(Pack& pack) const {
  if (pack.is_full()) return offsets;
  llvm::IRBuilder<>& builder = pack.builder;
  Value* active = builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, pack.mask_bits(pack.mask), builder.getTrue());
  return builder.CreateSelect(pack.mask, offsets, pack.splat(builder.CreateExtractElement(offsets, active)));
}

Components Places::of_each_lane(Pack& pack) const {
  llvm::IRBuilder<>& builder = pack.builder;
  Pack::TakenApart& last = pack.last_offsets;
  if (last.vector != offsets || last.mask != pack.mask || last.block != builder.GetInsertBlock())
    last = {offsets, pack.mask, builder.GetInsertBlock(), scalars_of(pack, loadable_offsets(pack))};
  return llvm::map_to_vector<4>(last.scalars, [&](Value* offset) { return at(builder, offset); });
}

std::optional<Places> places_of(Pack& pack, Value* address) {
  llvm::SmallMapVector<Value*, llvm::APInt, 4> terms;
  llvm::APInt fixed(64, 0);
  Value* root = address;
  const bool is_in_local_space = address->getType()->getPointerAddressSpace() == local_space;
  while (!pack.is_uniform(root) || (is_in_local_space && llvm::isa<llvm::GetElementPtrInst>(root))) {
    auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(root);
    if (!step || !step->collectOffset(step->getDataLayout(), 64, terms, fixed)) return std::nullopt;
    root = step->getPointerOperand();
  }

  llvm::IRBuilder<>& builder = pack.builder;
  Value* base = builder.CreatePtrAdd(pack.first(root), builder.getInt(fixed));
  llvm::SmallVector<std::pair<Value*, std::uint64_t>> varying;
  for (const auto& [index, scale] : terms) {
    if (!index->getType()->isIntegerTy(64)) return std::nullopt;
    if (pack.is_uniform(index))
      base = builder.CreatePtrAdd(base, builder.CreateMul(pack.first(index), builder.getInt(scale)));
    else
      varying.emplace_back(index, scale.getZExtValue());
  }
  if (varying.empty()) return std::nullopt;
  const bool is_local = is_in_local_space && llvm::isa<llvm::Argument>(root);
  if (varying.size() == 1 && !is_local) return with_one_index(pack, base, varying[0].first, varying[0].second);

  // Local memory is so small that the low 32 bits of an offset from its start say it all.
  llvm::Type* type = pack.vector_of(builder.getIntNTy(is_local ? 32 : 64));
  Value* start = is_local ? pack.first(root) : base;
  llvm::Type* scalar = type->getScalarType();
  Value* offsets = pack.splat(builder.CreateTrunc(builder.CreatePtrDiff(builder.getInt8Ty(), base, start), scalar));
  for (const auto& [index, scale] : varying)
    offsets =
        builder.CreateAdd(offsets, builder.CreateMul(builder.CreateTrunc(pack.components(index).front(), type),
                                                     builder.CreateTrunc(pack.splat(builder.getInt64(scale)), type)));
  return Places{start, offsets, 1};
}

}  // namespace heddle::compiler
