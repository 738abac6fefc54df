#include "compiler/vectorise/lane_bits.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include <bit>

#include "compiler/ir/passes.h"
#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;

struct Fields {           // Of an integer.
  Value* common;          // What all lanes have. It is 0 in the other bits.
  std::uint64_t varying;  // Those other bits. The sign is never among them.

  std::uint64_t up_to_varying() const { return std::bit_ceil(varying + 1) - 1; }
};

class LaneBits {
 public:
  LaneBits(llvm::Function& function, llvm::ArrayRef<const Value*> aligned, unsigned lanes)
      : divergence_(function), aligned_(aligned), lanes_(lanes), builder_(function.getContext()) {}

  // What should stand for the instruction, if anything.
  Value* visit(Instruction& instruction) {
    if (!instruction.getType()->isIntegerTy() || instruction.getType()->getIntegerBitWidth() > 64) return nullptr;
    builder_.SetInsertPoint(&instruction);
    if (const auto* test = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) return compare(*test);
    const std::optional<Fields> fields = fields_of(instruction);
    if (!fields || std::bit_width(fields->varying) >= instruction.getType()->getIntegerBitWidth()) return nullptr;
    if (fields->varying == 0) {
      made_uniform_.insert(&instruction);
      return fields->common;
    }
    fields_[&instruction] = *fields;
    const auto* sum = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&instruction);
    const bool cuts = (instruction.isBitwiseLogicOp() && !(sum && sum->isDisjoint())) ||
                      (instruction.isShift() && instruction.getOpcode() != Instruction::Shl);
    // Bits are only ever dropped, so if there are as many as at first they are the lane's.
    if (!cuts || std::popcount(fields->varying) != std::countr_zero(lanes_)) return nullptr;
    Value* lane =
        builder_.CreateTrunc(plus_lane(builder_, builder_.getInt64(0), lanes_), instruction.getType(), "", true, true);
    return builder_.CreateOr(
        fields->common,
        builder_.CreateShl(lane, static_cast<unsigned>(std::countr_zero(fields->varying)), "", true, true), "",
        /*IsDisjoint=*/true);
  }

 private:
  std::optional<Fields> find(const Value* value) const {
    const auto found = fields_.find(value);
    return found == fields_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<Fields> fields_of(Instruction& instruction) {
    if (is_call_of(instruction, lane_marker)) {
      Value* first = instruction.getOperand(0);
      return llvm::is_contained(aligned_, first) ? std::optional(Fields{first, lanes_ - 1}) : std::nullopt;
    }
    if (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(instruction)) {
      const std::optional<Fields> source = find(instruction.getOperand(0));
      if (!source) return std::nullopt;
      return Fields{
          builder_.CreateIntCast(source->common, instruction.getType(), llvm::isa<llvm::SExtInst>(instruction)),
          source->varying};
    }
    const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction);
    if (!operation) return std::nullopt;
    const unsigned side = operation->isCommutative() && fields_.contains(operation->getOperand(1)) ? 1 : 0;
    const std::optional<Fields> source = find(operation->getOperand(side));
    Value* other = operation->getOperand(1 - side);
    if (!source || !(divergence_.shape(other).is_uniform() || made_uniform_.contains(other))) return std::nullopt;
    const std::optional<std::uint64_t> varying = varying_after(*operation, *source, other);
    if (!varying) return std::nullopt;
    return Fields{builder_.CreateBinOp(operation->getOpcode(), source->common, other), *varying};
  }

  static std::optional<std::uint64_t> varying_after(const llvm::BinaryOperator& operation, const Fields& source,
                                                    const Value* other) {
    const llvm::KnownBits known = llvm::computeKnownBits(other, operation.getDataLayout());
    const std::uint64_t zeros = known.Zero.getZExtValue();
    const std::uint64_t ones = known.One.getZExtValue();
    const auto only_if = [](bool condition, std::uint64_t bits) {
      return condition ? std::optional(bits) : std::nullopt;
    };
    const std::uint64_t varying = source.varying;
    const bool is_short_shift = known.isConstant() && ones < 32 && ones < known.getBitWidth();
    switch (operation.getOpcode()) {
      case Instruction::Add: return only_if((source.up_to_varying() & ~zeros) == 0, varying);
      case Instruction::Xor: return only_if((varying & ~zeros) == 0, varying);
      case Instruction::And: return only_if((varying & ~(zeros | ones)) == 0, varying & ones);
      case Instruction::Or: return only_if((varying & ~(zeros | ones)) == 0, varying & zeros);
      case Instruction::Shl:
        return is_short_shift && varying >> 31 == 0 ? std::optional(varying << ones) : std::nullopt;
      case Instruction::AShr:
      case Instruction::LShr: return is_short_shift ? std::optional(varying >> ones) : std::nullopt;
      default: return std::nullopt;
    }
  }

  // A bound that lies between packs is on the same side of all the lanes.
  Value* compare(const llvm::ICmpInst& test) {
    const std::optional<Fields> source = find(test.getOperand(0));
    auto* bound = llvm::dyn_cast<llvm::ConstantInt>(test.getOperand(1));
    if (!source || !bound || test.isEquality()) return nullptr;
    const bool is_start = llvm::ICmpInst::isLT(test.getPredicate()) || llvm::ICmpInst::isGE(test.getPredicate());
    if (((bound->getZExtValue() + (is_start ? 0 : 1)) & source->up_to_varying()) != 0) return nullptr;
    return builder_.CreateICmp(test.getPredicate(), source->common, bound);
  }

  const Divergence divergence_;
  const llvm::ArrayRef<const Value*> aligned_;
  const unsigned lanes_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<const Value*, Fields> fields_;
  llvm::DenseSet<const Value*> made_uniform_;
};

}  // namespace

unsigned separate_lane_bits(llvm::Function& function, llvm::ArrayRef<const Value*> aligned, unsigned lanes) {
  LaneBits bits(function, aligned, lanes);
  std::vector<std::pair<Instruction*, llvm::WeakTrackingVH>> replacements;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function))
    for (Instruction& instruction : *block)
      if (Value* replacement = bits.visit(instruction)) replacements.emplace_back(&instruction, replacement);
  for (const auto& [instruction, replacement] : replacements) instruction->replaceAllUsesWith(replacement);
  run_passes(function, replacements.empty() ? "adce" : "early-cse,adce");
  return static_cast<unsigned>(replacements.size());
}

}  // namespace heddle::compiler
