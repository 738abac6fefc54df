#include "compiler/kernel/formats.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

// Calls that each pass another constant could otherwise double the code at every level.
constexpr std::size_t most_copies_of_a_function = 16;

struct KnownParameter {
  std::map<std::int64_t, std::uint64_t> format;  // Of an image, by the offsets in its ImageArgument.
  llvm::ConstantInt* number = nullptr;           // It may be a sampler.

  bool is_image() const { return !format.empty(); }
  bool operator==(const KnownParameter&) const = default;
};
using KnownParameters = std::vector<KnownParameter>;

void put_in(llvm::Function& function, const KnownParameters& parameters) {
  for (auto [parameter, known] : llvm::zip_equal(function.args(), parameters))
    if (known.number) parameter.replaceAllUsesWith(known.number);
  for (llvm::Instruction& load : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::LoadInst>(load) || !load.getType()->isIntegerTy(32)) continue;
    llvm::APInt offset(function.getDataLayout().getIndexTypeSizeInBits(load.getOperand(0)->getType()), 0);
    const auto* image = llvm::dyn_cast<llvm::Argument>(
        load.getOperand(0)->stripAndAccumulateConstantOffsets(function.getDataLayout(), offset, true));
    if (!image) continue;
    const auto& format = parameters[image->getArgNo()].format;
    if (const auto field = format.find(offset.getSExtValue()); field != format.end())
      replace_and_erase(load, llvm::ConstantInt::get(load.getType(), field->second));
  }
}

KnownParameters passed_by(const llvm::CallInst& call, const KnownParameters& callers) {
  KnownParameters passed(call.arg_size());
  for (auto [value, known] : llvm::zip_equal(call.args(), passed)) {
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(value)) known = callers[parameter->getArgNo()];
    known.number = llvm::dyn_cast<llvm::ConstantInt>(value);
  }
  return passed;
}

// Gives a function that takes an image a copy for each way in which it is called.
class FormatCopies {
 public:
  void specialise(llvm::Function& function, const KnownParameters& parameters) {
    put_in(function, parameters);
    run_passes(function, "sccp,simplifycfg");
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
      if (!callee || callee->isDeclaration() || callee->isVarArg()) continue;
      KnownParameters passed = passed_by(*call, parameters);
      if (std::ranges::any_of(passed, &KnownParameter::is_image)) call->setCalledFunction(&copy_of(*callee, passed));
    }
  }

 private:
  struct Copy {
    KnownParameters parameters;
    llvm::Function* function;
  };

  llvm::Function& copy_of(llvm::Function& original, KnownParameters& parameters) {
    std::vector<Copy>& copies = copies_[&original];
    const auto find = [&] { return std::ranges::find(copies, parameters, &Copy::parameters); };
    if (find() == copies.end() && copies.size() >= most_copies_of_a_function / 2)
      for (KnownParameter& known : parameters) known.number = nullptr;
    if (find() != copies.end()) return *find()->function;
    if (copies.size() >= most_copies_of_a_function) return original;
    llvm::ValueToValueMapTy unused;
    llvm::Function& copy = *llvm::CloneFunction(&original, unused);
    copies.push_back({parameters, &copy});
    specialise(copy, parameters);
    return copy;
  }

  std::map<llvm::Function*, std::vector<Copy>> copies_;
};

}  // namespace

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

void fix_formats(llvm::Function& function, const KernelInfo& kernel, std::span<const KnownField> formats) {
  if (formats.empty()) return;
  KnownParameters parameters(function.arg_size());
  for (auto [known, argument] : llvm::zip(parameters, kernel.arguments)) {
    for (const auto& [field, value] : formats) {
      if (field.offset < argument.offset || field.offset >= argument.offset + argument.size) continue;
      if (argument.kind == ArgumentKind::image)
        known.format[static_cast<std::int64_t>(field.offset - argument.offset)] = value;
      else
        known.number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(function.getContext()), value);
    }
  }
  FormatCopies().specialise(function, parameters);
}

}  // namespace heddle::compiler
