#include "compiler/vectorise/transpose.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/VectorUtils.h>

#include <cassert>

namespace heddle::compiler {
namespace {

using llvm::ShuffleVectorInst;
using llvm::Value;

unsigned chunk_length(const Value* vector) { return 8 * chunk_bytes / vector->getType()->getScalarSizeInBits(); }

// Each chunk of the result is made from the same chunk of both: `source` picks among those two.
Value* shuffle_in_chunks(llvm::IRBuilder<>& builder, Value* a, Value* b,
                         llvm::function_ref<unsigned(unsigned)> source) {
  const unsigned length = chunk_length(a);
  llvm::SmallVector<int> order;
  for (unsigned place = 0; place < length_of(a); ++place) {
    const unsigned from = source(place % length);
    order.push_back(static_cast<int>(place / length * length + from % length + from / length * length_of(a)));
  }
  return builder.CreateShuffleVector(a, b, order);
}

// Row j has the jth of each run of as many chunks as there are rows.
Components components_from_rows(llvm::IRBuilder<>& builder, const Components& rows) {
  if (rows.size() == 1) return rows;
  Components components(rows.size());
  for (const unsigned odd : {0U, 1U}) {
    Components half;
    for (std::size_t row = 0; row < rows.size(); row += 2)
      half.push_back(
          shuffle_in_chunks(builder, rows[row], rows[row + 1], [&](unsigned place) { return 2 * place + odd; }));
    for (auto [index, component] : llvm::enumerate(components_from_rows(builder, half)))
      components[2 * index + odd] = component;
  }
  return components;
}

Components rows_from_components(llvm::IRBuilder<>& builder, const Components& components) {
  if (components.size() == 1) return components;
  std::array<Components, 2> halves;
  for (auto [index, component] : llvm::enumerate(components)) halves[index % 2].push_back(component);
  for (Components& half : halves) half = rows_from_components(builder, half);
  const unsigned length = chunk_length(components.front());
  Components rows;
  for (auto [even, odd] : llvm::zip_equal(halves[0], halves[1]))
    for (const unsigned start : {0U, length / 2})
      rows.push_back(shuffle_in_chunks(builder, even, odd,
                                       [&](unsigned place) { return start + place / 2 + place % 2 * length; }));
  return rows;
}

Value* join(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> vectors) {
  return vectors.size() == 1 ? vectors.front() : llvm::concatenateVectors(builder, vectors);
}

Value* chunk_of(llvm::IRBuilder<>& builder, Value* vector, unsigned index) {
  const unsigned length = chunk_length(vector);
  return builder.CreateShuffleVector(vector, llvm::createSequentialMask(index * length, length, 0));
}

}  // namespace

bool transposes_by_chunks(const llvm::Type* element, unsigned count) {
  return llvm::is_contained({32U, 64U}, element->getScalarSizeInBits()) && count > 1 && llvm::isPowerOf2_32(count);
}

Components components_from_chunks(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> chunks, unsigned count) {
  assert(chunks.size() % count == 0);
  Components rows;
  for (unsigned row = 0; row < count; ++row) {
    Components own;
    for (std::size_t chunk = row; chunk < chunks.size(); chunk += count) own.push_back(chunks[chunk]);
    rows.push_back(join(builder, own));
  }
  return components_from_rows(builder, rows);
}

Components chunks_from_components(llvm::IRBuilder<>& builder, const Components& components) {
  const Components rows = rows_from_components(builder, components);
  Components chunks;
  for (unsigned index = 0; index < length_of(rows.front()) / chunk_length(rows.front()); ++index)
    for (Value* row : rows) chunks.push_back(chunk_of(builder, row, index));
  return chunks;
}

Components interleaved_by(ShuffleVectorInst& whole, unsigned lanes) {
  const unsigned count = length_of(&whole) / lanes;
  if (count < 2 || count * lanes != length_of(&whole)) return {};
  Components components(count);
  for (unsigned place = 0; place < count * lanes; ++place) {
    Value* source = &whole;
    unsigned index = place;
    while (length_of(source) != lanes) {
      const auto* shuffle = llvm::dyn_cast<ShuffleVectorInst>(source);
      if (!shuffle || shuffle->getMaskValue(index) < 0) return {};
      const auto taken = static_cast<unsigned>(shuffle->getMaskValue(index));
      const unsigned length = length_of(shuffle->getOperand(0));
      source = shuffle->getOperand(taken / length);
      index = taken % length;
    }
    if (place < count) components[place] = source;
    if (components[place % count] != source || index != place / count) return {};
  }
  return components;
}

void transpose_by_chunks(llvm::Function& pack, unsigned lanes) {
  llvm::MapVector<llvm::Instruction*, std::vector<ShuffleVectorInst*>> dealt;
  std::vector<std::pair<ShuffleVectorInst*, Components>> stored;
  for (llvm::Instruction& instruction : llvm::instructions(pack)) {
    auto* shuffle = llvm::dyn_cast<ShuffleVectorInst>(&instruction);
    if (!shuffle || shuffle->use_empty()) continue;
    auto* whole = llvm::dyn_cast<llvm::Instruction>(shuffle->getOperand(0));
    const unsigned count = whole ? length_of(whole) / lanes : 0;
    const auto first = static_cast<unsigned>(shuffle->getMaskValue(0));
    if (transposes_by_chunks(shuffle->getType(), count) && first < count &&
        llvm::equal(shuffle->getShuffleMask(), llvm::createStrideMask(first, count, lanes)))
      dealt[whole].push_back(shuffle);
    else if (Components components = interleaved_by(*shuffle, lanes);
             transposes_by_chunks(shuffle->getType(), static_cast<unsigned>(components.size())))
      stored.emplace_back(shuffle, std::move(components));
  }
  for (const auto& [whole, components] : stored) {
    llvm::IRBuilder<> builder(whole);
    whole->replaceAllUsesWith(join(builder, chunks_from_components(builder, components)));
  }
  for (const auto& [whole, shuffles] : dealt) {
    if (whole->use_empty()) continue;  // It was itself interleaved.
    llvm::IRBuilder<> builder(whole->getParent(), *whole->getInsertionPointAfterDef());
    Components chunks;
    for (unsigned index = 0; index < length_of(whole) / chunk_length(whole); ++index)
      chunks.push_back(chunk_of(builder, whole, index));
    const Components components = components_from_chunks(builder, chunks, length_of(whole) / lanes);
    for (ShuffleVectorInst* shuffle : shuffles)
      shuffle->replaceAllUsesWith(components[static_cast<unsigned>(shuffle->getMaskValue(0))]);
  }
}

}  // namespace heddle::compiler
