#include <llvm/IR/InstIterator.h>

#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {

std::vector<KnownField> formats_in(const KernelInfo& kernel, std::span<const std::byte> block) {
  std::vector<KnownField> formats;
  if (block.empty()) return formats;
  for (const ArgumentInfo& argument : kernel.arguments) {
    const auto add = [&](std::size_t offset) {
      const BlockField field{static_cast<std::uint32_t>(argument.offset + offset), sizeof(std::uint32_t)};
      formats.push_back({field, field.value_in(block.data())});
    };
    if (argument.kind == ArgumentKind::sampler) add(0);
    if (argument.kind != ArgumentKind::image) continue;
    add(offsetof(ImageArgument, channel_order));
    add(offsetof(ImageArgument, channel_type));
    // These are 1, so no launch is turned away for them.
    if (argument.base_type_name.find("3d") == std::string::npos) add(offsetof(ImageArgument, depth));
    if (argument.base_type_name.find("array") == std::string::npos) add(offsetof(ImageArgument, layers));
  }
  return formats;
}

void fix_formats(llvm::Function& entry, std::span<const KnownField> formats) {
  if (formats.empty()) return;
  for (llvm::Instruction& load : llvm::make_early_inc_range(llvm::instructions(entry))) {
    if (!llvm::isa<llvm::LoadInst>(load) || !load.getType()->isIntegerTy(32)) continue;
    const auto offset = load.getOperand(0)->getPointerOffsetFrom(entry.getArg(0), entry.getDataLayout());
    const auto known = std::ranges::find_if(formats, [&](const KnownField& one) { return one.field.offset == offset; });
    if (known != formats.end()) replace_and_erase(load, llvm::ConstantInt::get(load.getType(), known->value));
  }
  run_passes(*entry.getParent(), "function(sccp,simplifycfg),globaldce");
}

}  // namespace heddle::compiler::ptx
