#include "compiler/vectorise/across_lanes.h"

#include <llvm/Analysis/VectorUtils.h>

#include <cassert>

#include "compiler/ir/uses.h"
#include "compiler/kernel_info.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/operations.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

// An idle lane may hold poison, which must not reach the others.
Value* defined_lanes(Pack& pack, Value* original) {
  Value* lanes = pack.components(original).front();
  const auto* known = llvm::dyn_cast<llvm::Constant>(lanes);
  return known && !known->containsUndefOrPoisonElement() ? lanes : pack.builder.CreateFreeze(lanes);
}

Value* permute_in_registers(Pack& pack, Value* words, Value* sources) {
  llvm::IRBuilder<>& builder = pack.builder;
  const unsigned width = pack.hardware.word_lanes();
  const auto resize = [&](Value* vector, unsigned first, unsigned count) {  // Lanes past the end wrap round.
    llvm::SmallVector<int, 16> order;
    for (unsigned lane = first; lane < first + count; ++lane) order.push_back(static_cast<int>(lane % pack.lanes));
    return builder.CreateShuffleVector(vector, order);
  };
  const auto pick = [&](llvm::ArrayRef<Value*> slice) {
    Value* picked = nullptr;
    for (unsigned first = 0; first < pack.lanes; first += 2 * width) {
      Value* from_pair = pack.hardware.pick_words(builder, resize(words, first, width),
                                                  resize(words, first + width, width), slice.front());
      Value* is_there = builder.CreateICmpUGE(slice.front(), llvm::ConstantInt::get(slice.front()->getType(), first));
      picked = picked ? builder.CreateSelect(is_there, from_pair, picked) : from_pair;
    }
    return picked;
  };
  return resize(in_slices(builder, resize(sources, 0, std::max(width, pack.lanes)), width, pick), 0, pack.lanes);
}

Value* permute_lanes(Pack& pack, Value* values, Value* sources) {
  llvm::IRBuilder<>& builder = pack.builder;
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(sources)) {
    llvm::SmallVector<int, 32> order;
    llvm::ShuffleVectorInst::getShuffleMask(known, order);
    return builder.CreateShuffleVector(values, order);
  }
  if (pack.hardware.pick_words) {
    Components words = regroup(pack, {values}, builder.getInt32Ty());
    for (Value*& word : words) word = permute_in_registers(pack, word, sources);
    return regroup(pack, words, values->getType()->getScalarType()).front();
  }
  Value* permuted = llvm::PoisonValue::get(values->getType());
  for (std::uint64_t lane = 0; lane < pack.lanes; ++lane)
    permuted = builder.CreateInsertElement(
        permuted, builder.CreateExtractElement(values, builder.CreateExtractElement(sources, lane)), lane);
  return permuted;
}

PackValue widen_shuffle(Pack& pack, Value* value, Value* source) {
  llvm::IRBuilder<>& builder = pack.builder;
  if (pack.is_uniform(value)) return {.first = pack.first(value)};
  Value* values = defined_lanes(pack, value);
  if (pack.is_uniform(source))
    return {.first = builder.CreateExtractElement(
                values, builder.CreateAnd(builder.CreateFreeze(pack.first(source)), pack.lanes - 1))};
  return {{permute_lanes(pack, values, builder.CreateAnd(defined_lanes(pack, source), pack.lanes - 1))}};
}

}  // namespace

PackValue widen_across_lanes(Pack& pack, llvm::CallInst& primitive) {
  assert(pack.lanes <= warp_lanes);
  if (is_call_of(primitive, primitive::sub_group_barrier))  // The lanes are in step already.
    return {.first = pack.builder.getTrue()};
  if (!is_call_of(primitive, primitive::ballot))
    return widen_shuffle(pack, primitive.getArgOperand(0), primitive.getArgOperand(1));
  Value* ayes = pack.builder.CreateAnd(pack.mask, defined_lanes(pack, primitive.getArgOperand(0)));
  return {.first = pack.builder.CreateZExt(pack.mask_bits(ayes), primitive.getType())};
}

}  // namespace heddle::compiler
