#include "compiler/vectorise/memory.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <cassert>

#include "compiler/ir/address_space.h"
#include "compiler/ir/scratch.h"
#include "compiler/vectorise/array_views.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/per_lane.h"
#include "compiler/vectorise/places.h"
#include "compiler/vectorise/transpose.h"
#include "compiler/vectorise/window.h"

namespace heddle::compiler {
namespace {

// Past this many elements from one lane's to the next, a gather is quicker than loading the lot and shuffling.
constexpr unsigned max_spacing = 4;

// What one work-item accesses: `count` elements, side by side.
struct Elements {
  llvm::Type* type;
  unsigned count;
  unsigned bytes;        // Of each.
  unsigned skipped = 0;  // Elements of the instruction that come before these.
};

std::optional<Elements> elements_of(const llvm::Instruction& access) {
  llvm::Type* whole = llvm::getLoadStoreType(&access);
  if (whole->isAggregateType() || acts_once_per_lane(access)) return std::nullopt;
  const auto bits = static_cast<unsigned>(access.getDataLayout().getTypeSizeInBits(whole->getScalarType()));
  if (bits < 8 || bits > 64 || !llvm::isPowerOf2_32(bits)) return std::nullopt;
  return Elements{whole->getScalarType(), static_cast<unsigned>(component_types(whole).size()), bits / 8};
}

// As when each work-item loads p[i - 1], p[i] and p[i + 1] at once. Each element is then a block access of its own.
bool lanes_overlap(const llvm::Instruction& access, const Elements& elements, const Shape& address) {
  return llvm::isa<llvm::LoadInst>(access) && address.stride != 0 &&
         std::abs(address.stride) <= std::int64_t{2} * elements.bytes && address.stride % elements.bytes == 0 &&
         std::abs(address.stride) < std::int64_t{elements.count} * elements.bytes;
}

class MemoryAccess {
 public:
  MemoryAccess(Pack& pack, llvm::Instruction& access, Elements elements)
      : pack_(pack),
        builder_(pack.builder),
        access_(access),
        elements_(elements),
        address_(llvm::getLoadStorePointerOperand(&access)),
        shape_(pack.divergence.shape(address_)),
        is_store_(llvm::isa<llvm::StoreInst>(access)),
        alignment_(std::min(llvm::getLoadStoreAlignment(&access), llvm::Align(elements.bytes))),
        spacing_(static_cast<unsigned>(std::abs(shape_.stride) / elements.bytes)) {
    if (is_store_) stored_ = pack.components(access.getOperand(0));
  }

  Components build() {
    if (shape_.is_uniform()) return store_last_lane();
    const bool leaves_gaps = is_store_ && spacing_ > elements_.count;
    // Without mask registers, a masked store takes some processors ten times as long as a blend.
    const bool blends = !pack_.hardware.has_mask_registers && is_within_scratch();
    const auto rarely = [&] {
      return nearby_or([&] { return has_scattered_instruction() ? scattered() : per_lane(); });
    };
    if (!is_block_access(access_, shape_) || (leaves_gaps && !pack_.hardware.has_mask_registers && !blends)) {
      if (access_.getFunction()->hasFnAttribute(compact_attribute)) return rarely();
      const auto apart = [&] {
        return nearby_or([&] { return elements_.count > 1 || has_known_places() ? lane_by_lane() : scattered(); });
      };
      return is_through_view(access_, pack_.divergence) ? access_view(pack_, access_, apart) : apart();
    }

    const auto masked = [&] { return block(Masking::instruction); };
    const auto whole = [&] { return block(leaves_gaps ? Masking::instruction : Masking::none); };
    llvm::Value* holds = pack_.holds(address_);
    if (spacing_ == 0) return pack_.branch(holds, [&] { return broadcast(); }, rarely);
    const auto blended = [&] { return block(Masking::blended); };
    if (blends && (leaves_gaps || !pack_.is_full())) return pack_.branch(holds, blended, rarely);
    if (pack_.is_full()) return pack_.branch(holds, whole, rarely);
    if (!can_mask() && !is_store_) return pack_.branch(builder_.CreateAnd(holds, lies_in_one_page()), blended, rarely);
    if (!can_mask()) return pack_.branch(builder_.CreateAnd(holds, pack_.all(pack_.mask)), whole, rarely);
    if (pack_.hardware.has_mask_registers || !is_store_ || leaves_gaps) return pack_.branch(holds, masked, rarely);
    return pack_.branch(holds, [&] { return pack_.branch(pack_.all(pack_.mask), whole, masked); }, rarely);
  }

 private:
  // How idle lanes are left alone. Blending reads their memory too, and a store writes back what it read.
  enum class Masking { none, instruction, blended };

  std::uint64_t block_bytes() const { return std::uint64_t{pack_.lanes} * spacing_ * elements_.bytes; }

  // Then no other thread uses any of the block.
  bool is_within_scratch() const {
    return llvm::is_contained({private_space, local_space}, address_->getType()->getPointerAddressSpace()) &&
           block_bytes() <= scratch_margin_bytes;
  }

  llvm::Value* block_start() { return element_address(pack_.first(address_), -place(0, 0)); }

  // Then all of the block can be accessed, since some lane's part of it can.
  llvm::Value* lies_in_one_page() {
    llvm::Value* start = builder_.CreateFreeze(builder_.CreatePtrToInt(block_start(), builder_.getInt64Ty()));
    if (block_bytes() > page_bytes) return builder_.getFalse();
    return builder_.CreateICmpULE(builder_.CreateAnd(start, page_bytes - 1),
                                  builder_.getInt64(page_bytes - block_bytes()));
  }

  bool can_mask() const {
    return pack_.hardware.has_mask_registers || (pack_.hardware.has_masked_words && elements_.bytes >= 4);
  }

  bool has_scattered_instruction() const {
    return elements_.bytes >= 4 && (is_store_ ? pack_.hardware.has_mask_registers : pack_.hardware.has_gathers);
  }

  llvm::Value* element_address(llvm::Value* address, std::int64_t index) {
    index += elements_.skipped;
    return index == 0 ? address : builder_.CreateGEP(elements_.type, address, builder_.getInt64(std::uint64_t(index)));
  }

  Components nearby_or(llvm::function_ref<Components()> otherwise) {
    const bool is_whole = elements_.count == component_types(access_.getType()).size();
    if (is_store_ || !is_whole || !pack_.window_loads.contains(&access_)) return otherwise();
    return load_from_window(pack_, llvm::cast<llvm::LoadInst>(access_), otherwise);
  }

  Components per_lane() {
    const Components all = run_per_lane(pack_, access_);
    return is_store_ ? all : Components(llvm::ArrayRef(all).slice(elements_.skipped, elements_.count));
  }

  // As if the lanes stored in turn.
  Components store_last_lane() {
    llvm::Value* bits = pack_.mask_bits(pack_.mask);
    llvm::Value* lane =
        builder_.CreateSub(builder_.getIntN(pack_.lanes, pack_.lanes - 1),
                           builder_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, bits, builder_.getTrue()));
    for (auto [index, component] : llvm::enumerate(stored_))
      builder_.CreateAlignedStore(builder_.CreateExtractElement(component, lane),
                                  element_address(pack_.first(address_), std::int64_t(index)), alignment_);
    return {};
  }

  Components broadcast() {
    Components components;
    for (unsigned index = 0; index < elements_.count; ++index)
      components.push_back(pack_.splat(
          builder_.CreateAlignedLoad(elements_.type, element_address(pack_.first(address_), index), alignment_)));
    return components;
  }

  bool has_known_places() const { return shape_.is_strided() && !shape_.checked && pack_.is_full(); }

  // Where idle lanes can access, so that no branch has to test for them.
  llvm::Value* addresses_or_harmless() {
    llvm::Value* addresses = pack_.components(address_).front();
    if (pack_.is_full()) return addresses;
    llvm::Value* harmless =
        builder_.CreateAddrSpaceCast(pack_.variable(llvm::getLoadStoreType(&access_)), address_->getType());
    return builder_.CreateSelect(pack_.mask, addresses, pack_.splat(harmless));
  }

  Components lane_addresses() {
    const std::optional<Places> places = is_store_ && !pack_.is_full() ? std::nullopt : places_of(pack_, address_);
    llvm::Value* all = has_known_places() ? nullptr
                       : places           ? places->loadable_offsets(pack_)
                                          : addresses_or_harmless();
    Components addresses;
    for (std::int64_t lane = 0; lane < pack_.lanes; ++lane) {
      llvm::Value* own =
          all ? builder_.CreateExtractElement(all, std::uint64_t(lane))
              : builder_.CreatePtrAdd(pack_.first(address_), builder_.getInt64(std::uint64_t(shape_.stride * lane)));
      addresses.push_back(all && places ? places->at(builder_, own) : own);
    }
    return addresses;
  }

  // One access for each lane, and a transposition: quicker than a gather for each element. Bytes move as words.
  Components lane_by_lane() {
    const unsigned bytes = elements_.count * elements_.bytes;
    const bool as_words = elements_.bytes < 4 && bytes % 4 == 0;
    llvm::Type* type = as_words ? builder_.getInt32Ty() : elements_.type;
    const unsigned count = as_words ? bytes / 4 : elements_.count;
    if (is_store_) {
      store_each_lane(as_words ? regroup(pack_, stored_, type) : stored_);
      return {};
    }
    const Components components = load_each_lane(type, count);
    return as_words ? regroup(pack_, components, elements_.type) : components;
  }

  void store_each_lane(Components stored) {
    const auto count = static_cast<unsigned>(stored.size());
    const unsigned padded = llvm::bit_ceil(count);
    stored.resize(std::max(padded, 2U), stored.front());
    const bool by_chunks = transposes_by_chunks(stored.front()->getType(), padded);
    const Components pieces = by_chunks ? chunks_from_components(builder_, stored) : Components();
    llvm::Value* all = by_chunks ? nullptr : llvm::concatenateVectors(builder_, stored);
    for (auto [index, place] : llvm::enumerate(lane_addresses())) {
      const auto lane = static_cast<unsigned>(index);
      llvm::Value* own = nullptr;
      if (by_chunks) {
        const unsigned length = length_of(pieces.front());
        const auto chunks = llvm::ArrayRef(pieces).slice(lane * padded / length, std::max(padded / length, 1U));
        own = builder_.CreateShuffleVector(
            chunks.size() == 1 ? chunks.front() : llvm::concatenateVectors(builder_, chunks),
            llvm::createSequentialMask(lane * padded % length, count, 0));
      } else {
        own = builder_.CreateShuffleVector(all, llvm::createStrideMask(lane, pack_.lanes, count));
      }
      builder_.CreateAlignedStore(own, place, alignment_);
    }
  }

  Components load_each_lane(llvm::Type* type, unsigned count) {
    const unsigned padded = llvm::bit_ceil(count);
    const bool by_chunks = transposes_by_chunks(type, padded);
    const unsigned piece = by_chunks ? std::min(padded, 8 * chunk_bytes / type->getScalarSizeInBits()) : padded;
    Components pieces;
    for (llvm::Value* place : lane_addresses()) {
      for (unsigned start = 0; start < padded; start += piece) {
        const unsigned length = std::min(piece, count - std::min(start, count));
        llvm::Value* own = llvm::PoisonValue::get(llvm::FixedVectorType::get(type, piece));
        if (length != 0)
          own = builder_.CreateShuffleVector(
              builder_.CreateAlignedLoad(llvm::FixedVectorType::get(type, length),
                                         builder_.CreateConstGEP1_32(type, place, start), alignment_),
              llvm::createSequentialMask(0, length, piece - length));
        pieces.push_back(own);
      }
    }
    Components components;
    if (by_chunks) {
      const unsigned in_a_chunk = 8 * chunk_bytes / type->getScalarSizeInBits() / piece;
      Components chunks;
      for (llvm::ArrayRef<llvm::Value*> rest = pieces; !rest.empty(); rest = rest.drop_front(in_a_chunk))
        chunks.push_back(in_a_chunk == 1 ? rest.front()
                                         : llvm::concatenateVectors(builder_, rest.take_front(in_a_chunk)));
      components = components_from_chunks(builder_, chunks, padded);
      components.truncate(count);
      return components;
    }
    llvm::Value* all = llvm::concatenateVectors(builder_, pieces);
    for (unsigned index = 0; index < count; ++index)
      components.push_back(builder_.CreateShuffleVector(all, llvm::createStrideMask(index, padded, pack_.lanes)));
    return components;
  }

  Components in_turn(const Places& places) {
    llvm::Value* loaded = llvm::PoisonValue::get(pack_.vector_of(elements_.type));
    for (auto [lane, first] : llvm::enumerate(places.of_each_lane(pack_))) {
      llvm::Value* address = element_address(first, 0);
      if (is_store_)
        builder_.CreateAlignedStore(builder_.CreateExtractElement(stored_.front(), lane), address, alignment_);
      else
        loaded =
            builder_.CreateInsertElement(loaded, builder_.CreateAlignedLoad(elements_.type, address, alignment_), lane);
    }
    return is_store_ ? Components() : Components{loaded};
  }

  Components scattered() {
    const std::optional<Places> places = places_of(pack_, address_);
    if (!has_scattered_instruction() && (!is_store_ || pack_.is_full()) && places && places->are_narrow())
      return in_turn(*places);
    llvm::Value* addresses = !has_scattered_instruction() ? addresses_or_harmless()
                             : places                     ? places->addresses(builder_)
                                                          : pack_.components(address_).front();
    llvm::Value* mask = has_scattered_instruction() ? pack_.mask : nullptr;
    Components components;
    for (unsigned index = 0; index < elements_.count; ++index) {
      llvm::Value* own = element_address(addresses, index);
      if (is_store_)
        builder_.CreateMaskedScatter(stored_[index], own, alignment_, mask);
      else
        components.push_back(builder_.CreateMaskedGather(pack_.vector_of(elements_.type), own, alignment_, mask));
    }
    return components;
  }

  // The place in the block of a lane's element.
  int place(unsigned lane, unsigned index) const {
    return static_cast<int>((shape_.stride < 0 ? pack_.lanes - 1 - lane : lane) * spacing_ + index);
  }

  // Builds a vector as long as the block, from `source(lane, index)` of `from`; gaps take `gap`.
  llvm::Value* spread(llvm::Value* from, int gap, llvm::function_ref<unsigned(unsigned, unsigned)> source) {
    llvm::SmallVector<int> order(std::size_t{pack_.lanes} * spacing_, gap);
    for (unsigned lane = 0; lane < pack_.lanes; ++lane)
      for (unsigned index = 0; index < elements_.count; ++index)
        order[static_cast<unsigned>(place(lane, index))] = static_cast<int>(source(lane, index));
    return builder_.CreateShuffleVector(from, llvm::Constant::getNullValue(from->getType()), order);
  }

  Components block(Masking masking) {
    assert(spacing_ >= elements_.count);
    assert(!is_store_ || spacing_ == elements_.count || masking != Masking::none);  // Gaps are not ours.
    const bool masked = masking == Masking::instruction;
    const unsigned lanes = pack_.lanes;
    const unsigned length = lanes * spacing_;
    llvm::Value* start = block_start();
    llvm::Value* mask = masking != Masking::none
                            ? spread(pack_.mask, int(lanes), [](unsigned lane, unsigned) { return lane; })
                            : nullptr;
    if (is_store_) {
      llvm::Value* all = elements_.count == 1 ? stored_.front() : llvm::concatenateVectors(builder_, stored_);
      llvm::Value* data =
          spread(all, llvm::PoisonMaskElem, [&](unsigned lane, unsigned index) { return index * lanes + lane; });
      if (masking == Masking::blended)  // The load is volatile, or LLVM would make a masked store of this.
        data = builder_.CreateSelect(
            mask, data, builder_.CreateAlignedLoad(data->getType(), start, alignment_, /*isVolatile=*/true));
      if (masked)
        builder_.CreateMaskedStore(data, start, alignment_, mask);
      else
        builder_.CreateAlignedStore(data, start, alignment_);
      return {};
    }

    const auto load = [&](unsigned count, unsigned from) {
      return builder_.CreateAlignedLoad(llvm::FixedVectorType::get(elements_.type, count),
                                        builder_.CreateConstGEP1_32(elements_.type, start, from), alignment_);
    };
    // The gap after the last lane may lie outside the buffer, so the second half is loaded from that much earlier.
    const unsigned overlap = masked ? 0 : spacing_ - elements_.count;
    llvm::Value* low = nullptr;
    if (masked)
      low = builder_.CreateMaskedLoad(llvm::FixedVectorType::get(elements_.type, length), start, alignment_, mask);
    else
      low = load(overlap ? length / 2 : length, 0);
    llvm::Value* high = llvm::PoisonValue::get(low->getType());
    if (overlap) high = load(length / 2, length / 2 - overlap);

    Components components;
    for (unsigned index = 0; index < elements_.count; ++index) {
      llvm::SmallVector<int> order;
      for (unsigned lane = 0; lane < lanes; ++lane)
        order.push_back(place(lane, index) + (place(lane, index) >= int(length / 2) ? int(overlap) : 0));
      components.push_back(builder_.CreateShuffleVector(low, high, order));
    }
    return components;
  }

  Pack& pack_;
  llvm::IRBuilder<>& builder_;
  llvm::Instruction& access_;
  const Elements elements_;
  llvm::Value* const address_;
  const Shape shape_;
  const bool is_store_;
  const llvm::Align alignment_;
  const unsigned spacing_;  // In elements, from one lane's first to the next one's.
  Components stored_;
};

Components widen_access(Pack& pack, llvm::Instruction& access) {
  const std::optional<Elements> elements = elements_of(access);
  if (!elements) return run_per_lane(pack, access);
  if (!lanes_overlap(access, *elements, pack.divergence.shape(llvm::getLoadStorePointerOperand(&access))))
    return MemoryAccess(pack, access, *elements).build();
  Components components;
  for (unsigned index = 0; index < elements->count; ++index)
    components.append(MemoryAccess(pack, access, {elements->type, 1, elements->bytes, index}).build());
  return components;
}

// The reduction that combines the lanes' operands of an atomic, if there is one.
std::optional<llvm::Intrinsic::ID> combination(llvm::AtomicRMWInst::BinOp operation) {
  switch (operation) {
    case llvm::AtomicRMWInst::Add:
    case llvm::AtomicRMWInst::Sub: return llvm::Intrinsic::vector_reduce_add;
    case llvm::AtomicRMWInst::And: return llvm::Intrinsic::vector_reduce_and;
    case llvm::AtomicRMWInst::Or: return llvm::Intrinsic::vector_reduce_or;
    case llvm::AtomicRMWInst::Xor: return llvm::Intrinsic::vector_reduce_xor;
    case llvm::AtomicRMWInst::Max: return llvm::Intrinsic::vector_reduce_smax;
    case llvm::AtomicRMWInst::Min: return llvm::Intrinsic::vector_reduce_smin;
    case llvm::AtomicRMWInst::UMax: return llvm::Intrinsic::vector_reduce_umax;
    case llvm::AtomicRMWInst::UMin: return llvm::Intrinsic::vector_reduce_umin;
    default: return std::nullopt;
  }
}

}  // namespace

bool is_block_access(const llvm::Instruction& access, const Shape& address) {
  const std::optional<Elements> elements = elements_of(access);
  if (!elements || !address.is_strided() || address.stride % elements->bytes != 0) return false;
  if (address.stride == 0) return llvm::isa<llvm::LoadInst>(access);
  const std::int64_t spacing = std::abs(address.stride) / elements->bytes;
  return lanes_overlap(access, *elements, address) ||
         (spacing >= elements->count && spacing <= std::max(max_spacing, elements->count));
}

llvm::Value* load_uniform(Pack& pack, llvm::LoadInst& load) {
  const std::optional<Elements> elements = elements_of(load);
  if (!elements || elements->count == 1)
    return pack.copy(load, [&](llvm::Value* operand) { return pack.first(operand); });
  Components scalars;
  for (unsigned index = 0; index < elements->count; ++index)
    scalars.push_back(pack.builder.CreateAlignedLoad(
        elements->type, pack.builder.CreateConstGEP1_32(elements->type, pack.first(load.getPointerOperand()), index),
        std::min(load.getAlign(), llvm::Align(elements->bytes))));
  llvm::ArrayRef<llvm::Value*> rest = scalars;
  return put_together(pack.builder, load.getType(), rest);
}

Components widen_load(Pack& pack, llvm::LoadInst& load) { return widen_access(pack, load); }

void widen_store(Pack& pack, llvm::StoreInst& store) { widen_access(pack, store); }

Components widen_atomic(Pack& pack, llvm::AtomicRMWInst& atomic) {
  const std::optional<llvm::Intrinsic::ID> reduction = combination(atomic.getOperation());
  const bool can_share_result = atomic.use_empty() || atomic.getOperation() == llvm::AtomicRMWInst::Add;
  if (!reduction || !can_share_result || !pack.is_uniform(atomic.getPointerOperand()))
    return run_per_lane(pack, atomic);
  llvm::IRBuilder<>& builder = pack.builder;
  llvm::Value* neutral = llvm::getReductionIdentity(*reduction, atomic.getType(), {});
  llvm::Value* operands =
      builder.CreateSelect(pack.mask, pack.components(atomic.getValOperand()).front(), pack.splat(neutral));
  llvm::Value* before = builder.CreateAtomicRMW(atomic.getOperation(), pack.first(atomic.getPointerOperand()),
                                                builder.CreateUnaryIntrinsic(*reduction, operands), atomic.getAlign(),
                                                atomic.getOrdering());
  if (atomic.use_empty()) return {};

  // Each lane sees what the lanes before it added.
  llvm::Value* sums = operands;
  for (unsigned reach = 1; reach < pack.lanes; reach *= 2)
    sums = builder.CreateAdd(
        sums, builder.CreateShuffleVector(pack.splat(neutral), sums,
                                          llvm::createSequentialMask(pack.lanes - reach, pack.lanes, 0)));
  return {builder.CreateAdd(pack.splat(before), builder.CreateSub(sums, operands))};
}

}  // namespace heddle::compiler
