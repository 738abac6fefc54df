#include "compiler/cpu/masks.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>

#include <map>

#include "compiler/ir/passes.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;

bool is_mask(const Value& value) { return value.getType()->isVectorTy() && value.getType()->isIntOrIntVectorTy(1); }

// The element size that most of the function's comparisons and selections have, up to a word.
unsigned usual_bits(llvm::Function& function) {
  std::map<unsigned, int> votes{{32, 1}};
  for (const Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::CmpInst, llvm::SelectInst>(instruction)) continue;
    const llvm::Type* type = instruction.getOperand(1)->getType();
    if (type->isVectorTy() && type->getScalarSizeInBits() >= 8) ++votes[std::min(type->getScalarSizeInBits(), 32U)];
  }
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

class WideMasks {
 public:
  explicit WideMasks(unsigned bits) : bits_(bits) {}

  Value* of(Value* mask) {
    if (Value* known = wide_.lookup(mask)) return known;
    llvm::Type* type = mask->getType()->getWithNewBitWidth(bits_);
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(mask))
      return llvm::IRBuilder<>(mask->getContext()).CreateSExt(constant, type);
    auto& instruction = *llvm::cast<Instruction>(mask);
    llvm::IRBuilder<> builder(instruction.getNextNode());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(mask)) {
      llvm::PHINode* wide = llvm::IRBuilder<>(phi).CreatePHI(type, phi->getNumIncomingValues());
      wide_[mask] = wide;
      unfilled_.emplace_back(phi, wide);
      return wide;
    }
    Value* wide = widen(builder, instruction, type);
    return wide_[mask] = wide;
  }

  void fill_phis() {
    while (!unfilled_.empty()) {
      const auto [phi, wide] = unfilled_.pop_back_val();
      for (auto [value, block] : llvm::zip_equal(phi->incoming_values(), phi->blocks()))
        wide->addIncoming(of(value), block);
    }
  }

 private:
  Value* widen(llvm::IRBuilder<>& builder, Instruction& mask, llvm::Type* type) {
    const auto operand = [&](unsigned index) { return of(mask.getOperand(index)); };
    if (mask.isBitwiseLogicOp())
      return builder.CreateBinOp(llvm::cast<llvm::BinaryOperator>(mask).getOpcode(), operand(0), operand(1));
    if (llvm::isa<llvm::FreezeInst>(mask)) return builder.CreateFreeze(operand(0));
    if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&mask)) {
      Value* condition = is_mask(*select->getCondition()) ? builder.CreateIsNeg(operand(0)) : select->getCondition();
      return builder.CreateSelect(condition, operand(1), operand(2));
    }
    if (Value* scalar = llvm::getSplatValue(&mask))
      return builder.CreateVectorSplat(llvm::cast<llvm::VectorType>(type)->getElementCount(),
                                       builder.CreateSExt(scalar, type->getScalarType()));
    return builder.CreateSExt(&mask, type);
  }

  unsigned bits_;
  llvm::DenseMap<const Value*, Value*> wide_;
  llvm::SmallVector<std::pair<llvm::PHINode*, llvm::PHINode*>> unfilled_;
};

}  // namespace

void keep_masks_wide(llvm::Function& function) {
  std::vector<llvm::Use*> uses;  // By what is not itself carried wide.
  for (Instruction& user : llvm::instructions(function)) {
    if (llvm::isa<llvm::PHINode, llvm::FreezeInst>(user) || user.isBitwiseLogicOp() ||
        (llvm::isa<llvm::SelectInst>(user) && is_mask(user)))
      continue;
    for (llvm::Use& use : user.operands()) {
      const auto* mask = llvm::dyn_cast<Instruction>(use.get());
      if (mask && is_mask(*mask) && (mask->getParent() != user.getParent() || !llvm::isa<llvm::CmpInst>(mask)))
        uses.push_back(&use);
    }
  }
  WideMasks wide(usual_bits(function));
  const auto sources = llvm::map_to_vector(uses, [&](const llvm::Use* use) { return wide.of(use->get()); });
  wide.fill_phis();
  for (auto [use, source] : llvm::zip_equal(uses, sources))
    use->set(llvm::IRBuilder<>(llvm::cast<Instruction>(use->getUser())).CreateIsNeg(source));
  if (!uses.empty()) run_passes(function, "adce");
}

}  // namespace heddle::compiler
