#include "compiler/vectorise/window.h"

#include <llvm/Analysis/VectorUtils.h>

#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/memory.h"
#include "compiler/vectorise/places.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

constexpr std::uint64_t word_bytes = 4;
// A load that is usually a block gets a window as its second way only if there are few, or the code would double.
constexpr std::size_t most_second_ways = 8;

std::uint64_t item_bytes(const llvm::LoadInst& load) { return load.getDataLayout().getTypeStoreSize(load.getType()); }

// Whether the ids move it by small steps, as far as the code shows. An index that is loaded is taken to be random.
bool moves_slowly(const Value* value, const Divergence& divergence, llvm::SmallPtrSetImpl<const Value*>& seen) {
  constexpr std::size_t most_values = 64;
  constexpr std::int64_t longest_step = 8;
  const Shape shape = divergence.shape(value);
  if (!shape.is_varying()) return std::abs(shape.stride) <= longest_step;
  if (!seen.insert(value).second) return true;
  const auto& instruction = *llvm::cast<llvm::Instruction>(value);
  if (seen.size() > most_values || instruction.mayReadOrWriteMemory()) return false;
  if (instruction.getOpcode() == llvm::Instruction::Mul) {
    // A row's pitch: neighbours mostly share a row only if its number is not simply an id.
    const auto is_id = [&](const Value* factor) { return divergence.shape(factor).stride != 0; };
    if (llvm::any_of(instruction.operand_values(), is_id)) return false;
  }
  const auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
  return llvm::all_of(llvm::drop_begin(instruction.operand_values(), select ? 1 : 0),
                      [&](const Value* operand) { return moves_slowly(operand, divergence, seen); });
}

class Window {  // For one register's worth of lanes.
 public:
  Window(Pack& pack, const Places& places, unsigned first_lane, unsigned lanes, std::uint64_t item_bytes)
      : builder_(pack.builder), hardware_(pack.hardware), line_bytes_(pack.hardware.register_bits / 8), lanes_(lanes) {
    const auto slice = [&](Value* all) {
      return builder_.CreateShuffleVector(all, llvm::createSequentialMask(first_lane, lanes, 0));
    };
    const auto number = [&](Value* like, std::uint64_t value) {
      return llvm::ConstantInt::get(like->getType(), value);
    };
    Value* offsets = builder_.CreateFreeze(slice(places.offsets));
    Value* first = builder_.CreateExtractElement(offsets, std::uint64_t{0});
    Value* address = builder_.CreateFreeze(places.at(builder_, first));
    Value* bits = builder_.CreatePtrToInt(address, builder_.getInt64Ty());
    Value* before = builder_.CreateAnd(bits, line_bytes_ - 1);
    start_ = builder_.CreatePtrAdd(address, builder_.CreateNeg(before));

    // The offset of the first place in the window. It must be true, and not one that has wrapped round.
    Value* lowest = builder_.CreateSub(builder_.CreateSExt(first, bits->getType()),
                                       builder_.CreateUDiv(before, number(bits, places.scale)));
    fits_ =
        builder_.CreateICmpNE(builder_.CreateAnd(builder_.CreateNot(bits), page_bytes - line_bytes_), number(bits, 0));
    if (places.are_narrow())
      fits_ = builder_.CreateAnd(fits_, builder_.CreateICmpULT(builder_.CreateAdd(lowest, number(bits, 1U << 31)),
                                                               number(bits, UINT32_MAX - 2 * line_bytes_)));
    Value* steps =
        builder_.CreateSub(offsets, builder_.CreateVectorSplat(lanes, builder_.CreateTrunc(lowest, first->getType())));
    Value* mask = slice(pack.mask);
    outside_ = builder_.CreateAnd(mask, builder_.CreateICmpUGE(steps, number(steps, 2 * line_bytes_ / places.scale)));

    steps = builder_.CreateTrunc(steps, steps->getType()->getWithNewBitWidth(32));
    Value* rest = builder_.CreateTrunc(builder_.CreateURem(before, number(bits, places.scale)), builder_.getInt32Ty());
    bytes_ = builder_.CreateAdd(builder_.CreateMul(steps, number(steps, places.scale)),
                                builder_.CreateVectorSplat(lanes, rest));
    // Items are picked as words, so they must be aligned, whatever their type says.
    if (places.scale % item_bytes == 0)
      fits_ = builder_.CreateAnd(fits_, builder_.CreateIsNull(builder_.CreateAnd(before, item_bytes - 1)));
    else
      outside_ = builder_.CreateOr(
          outside_, builder_.CreateAnd(mask, builder_.CreateIsNotNull(builder_.CreateAnd(bytes_, item_bytes - 1))));
    if (pack.is_full() || lanes == pack.lanes) return;
    Value* is_used = builder_.CreateOrReduce(mask);
    start_ =
        builder_.CreateSelect(is_used, start_, builder_.CreateAddrSpaceCast(pack.spill_slot(0), start_->getType()));
    fits_ = builder_.CreateOr(fits_, builder_.CreateNot(is_used));
  }

  Value* fits() const { return fits_; }  // In one page.
  Value* lanes_outside() const { return outside_; }

  // Each lane's item, as an integer.
  Value* pick(std::uint64_t item_bytes) {
    Value* indices = builder_.CreateLShr(bytes_, 2);
    if (item_bytes > word_bytes)
      indices =
          builder_.CreateShuffleVector(indices, builder_.CreateOr(indices, 1), llvm::createInterleaveMask(lanes_, 2));
    Value* words = pick_words(indices);
    llvm::Type* items = bytes_->getType()->getWithNewBitWidth(static_cast<unsigned>(8 * item_bytes));
    if (item_bytes >= word_bytes) return builder_.CreateBitCast(words, items);
    return builder_.CreateTrunc(builder_.CreateLShr(words, builder_.CreateShl(builder_.CreateAnd(bytes_, 3), 3)),
                                items);
  }

 private:
  Value* pick_words(Value* indices) {
    const auto line_words = static_cast<unsigned>(line_bytes_ / word_bytes);
    const unsigned count = llvm::cast<llvm::FixedVectorType>(indices->getType())->getNumElements();
    indices = builder_.CreateShuffleVector(indices, llvm::Constant::getNullValue(indices->getType()),
                                           llvm::to_vector(llvm::map_range(llvm::seq(line_words), [&](unsigned index) {
                                             return static_cast<int>(std::min(index, count));
                                           })));
    const auto line = [&](unsigned index) {
      llvm::Type* type = indices->getType();
      return builder_.CreateFreeze(
          builder_.CreateAlignedLoad(type, builder_.CreateConstGEP1_32(type, start_, index), llvm::Align(line_bytes_)));
    };
    Value* low = line(0);
    Value* words = hardware_.pick_words(builder_, low, line(1), indices);
    return builder_.CreateShuffleVector(words, llvm::createSequentialMask(0, count, 0));
  }

  llvm::IRBuilder<>& builder_;
  const SimdHardware& hardware_;
  std::uint64_t line_bytes_;  // A window is two lines, and starts at a multiple of this.
  unsigned lanes_;
  Value* start_ = nullptr;
  Value* fits_ = nullptr;
  Value* outside_ = nullptr;
  Value* bytes_ = nullptr;  // From the start to each lane's item.
};

}  // namespace

llvm::DenseSet<const Value*> choose_window_loads(const llvm::Function& function, const Divergence& divergence,
                                                 const SimdHardware& hardware) {
  llvm::DenseSet<const Value*> chosen;
  if (!hardware.pick_words) return chosen;
  std::vector<const Value*> second_ways;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (!load || load->getType()->isPtrOrPtrVectorTy() || load->getType()->isAggregateType()) continue;
    const std::uint64_t bytes = item_bytes(*load);
    if (!llvm::isPowerOf2_64(bytes) || bytes > 2 * word_bytes || load->getAlign().value() < bytes) continue;
    const Shape address = divergence.shape(load->getPointerOperand());
    llvm::SmallPtrSet<const Value*, 16> seen;
    if (address.is_uniform() || !moves_slowly(load->getPointerOperand(), divergence, seen)) continue;
    if (!is_block_access(*load, address))
      chosen.insert(load);
    else if (address.checked)
      second_ways.push_back(load);
  }
  if (second_ways.size() <= most_second_ways) chosen.insert_range(second_ways);
  return chosen;
}

Components load_from_window(Pack& pack, llvm::LoadInst& load, llvm::function_ref<Components()> otherwise) {
  const std::optional<Places> places = places_of(pack, load.getPointerOperand());
  const std::uint64_t bytes = item_bytes(load);
  if (!places || !llvm::isPowerOf2_64(places->scale) || places->scale > 2 * word_bytes) return otherwise();

  llvm::IRBuilder<>& builder = pack.builder;
  const unsigned lanes = std::min(pack.lanes, pack.hardware.word_lanes() / (bytes > word_bytes ? 2 : 1));
  std::vector<Window> windows;
  Value* fit = builder.getTrue();
  Value* outside = nullptr;
  for (unsigned first = 0; first < pack.lanes; first += lanes) {
    const Window& window = windows.emplace_back(pack, *places, first, lanes, bytes);
    fit = builder.CreateAnd(window.fits(), fit);
    outside = outside ? builder.CreateOr(outside, window.lanes_outside()) : window.lanes_outside();
  }
  const auto from_windows = [&] {
    Components items;
    for (Window& window : windows) items.push_back(window.pick(bytes));
    return regroup(pack, {items.size() == 1 ? items.front() : llvm::concatenateVectors(builder, items)},
                   load.getType()->getScalarType());
  };
  return pack.branch(builder.CreateAnd(fit, builder.CreateNot(builder.CreateOrReduce(outside))), from_windows,
                     otherwise);
}

}  // namespace heddle::compiler
