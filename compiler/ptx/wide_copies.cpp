#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// NVPTX unrolls shorter ones into wide accesses itself, and makes longer ones a loop over bytes.
constexpr std::uint64_t min_loop_bytes = 128;
constexpr llvm::Align widest_access = llvm::Align::Constant<16>();

// Leaves to the intrinsic only the bytes after the last whole unit.
void widen(llvm::MemIntrinsic& call, std::uint64_t bytes) {
  auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&call);
  llvm::Align unit = std::min(widest_access, call.getDestAlign().valueOrOne());
  if (copy) unit = std::min(unit, copy->getSourceAlign().valueOrOne());
  const auto unit_bytes = static_cast<unsigned>(unit.value());

  llvm::IRBuilder<> build(&call);
  const unsigned word_bytes = std::min(unit_bytes, 4U);
  llvm::Type* type = llvm::FixedVectorType::get(build.getIntNTy(8 * word_bytes), unit_bytes / word_bytes);
  const auto element = [&](llvm::Value* start, llvm::Value* index) { return build.CreateGEP(type, start, index); };
  llvm::Value* count = build.getInt64(bytes / unit_bytes);
  const auto [body, index] = llvm::SplitBlockAndInsertSimpleForLoop(count, call.getIterator());
  build.SetInsertPoint(body);
  llvm::Value* value =
      copy ? build.CreateAlignedLoad(type, element(copy->getRawSource(), index), unit)
           : build.CreateBitCast(build.CreateVectorSplat(unit_bytes, llvm::cast<llvm::MemSetInst>(call).getValue()),
                                 type);
  build.CreateAlignedStore(value, element(call.getRawDest(), index), unit);

  build.SetInsertPoint(&call);
  call.setAttributes({});
  call.setLength(llvm::ConstantInt::get(call.getLength()->getType(), bytes % unit_bytes));
  call.setDest(element(call.getRawDest(), count));
  if (copy) copy->setSource(element(copy->getRawSource(), count));
  if (bytes % unit_bytes == 0) call.eraseFromParent();
}

}  // namespace

void widen_copies(llvm::Module& module) {
  std::vector<std::pair<llvm::MemIntrinsic*, std::uint64_t>> long_ones;
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!llvm::isa<llvm::MemCpyInst, llvm::MemSetInst>(instruction) || instruction.isVolatile()) continue;
      auto& call = llvm::cast<llvm::MemIntrinsic>(instruction);
      const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
      if (length && length->getZExtValue() >= min_loop_bytes) long_ones.emplace_back(&call, length->getZExtValue());
    }
  for (const auto& [call, bytes] : long_ones) widen(*call, bytes);
}

}  // namespace heddle::compiler::ptx
