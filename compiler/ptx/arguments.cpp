#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// A variable that is filled once from the launch block, and after that only read.
struct ArgumentCopy {
  llvm::MemCpyInst* fill = nullptr;
  std::uint64_t bytes = 0;
  std::vector<llvm::LoadInst*> loads;
  std::vector<llvm::Instruction*> parts;  // The variable and all that uses it, each before its users.
};

std::optional<ArgumentCopy> as_argument_copy(llvm::AllocaInst& variable) {
  ArgumentCopy copy{.parts = {&variable}};
  for (std::size_t index = 0; index < copy.parts.size(); ++index) {
    if (!llvm::isa<llvm::AllocaInst, llvm::GetElementPtrInst>(copy.parts[index])) continue;
    for (llvm::User* user : copy.parts[index]->users()) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      auto* fill = llvm::dyn_cast<llvm::MemCpyInst>(user);
      if (load && load->isSimple())
        copy.loads.push_back(load);
      else if (fill && !copy.fill && fill->getRawDest() == &variable && llvm::isa<llvm::ConstantInt>(fill->getLength()))
        copy.fill = fill;
      else if (!llvm::isa<llvm::GetElementPtrInst, llvm::LifetimeIntrinsic>(user))
        return std::nullopt;
      copy.parts.push_back(llvm::cast<llvm::Instruction>(user));
    }
  }
  if (!copy.fill) return std::nullopt;
  const llvm::DataLayout& layout = variable.getDataLayout();
  const auto offset = copy.fill->getRawSource()->getPointerOffsetFrom(variable.getFunction()->getArg(0), layout);
  copy.bytes = llvm::cast<llvm::ConstantInt>(copy.fill->getLength())->getZExtValue();
  const auto can_read_in_place = [&](const llvm::LoadInst* load) {
    return layout.getTypeStoreSize(load->getType()) <= copy.bytes &&
           load->getAlign() <=
               llvm::commonAlignment(*variable.getFunction()->getParamAlign(0), static_cast<std::uint64_t>(*offset));
  };
  return offset && llvm::all_of(copy.loads, can_read_in_place) ? std::optional(copy) : std::nullopt;
}

// A read outside the argument gives some value, as one outside a private array does.
void read_in_place(llvm::LoadInst& load, const ArgumentCopy& copy) {
  llvm::IRBuilder<> build(&load);
  const llvm::DataLayout& layout = load.getDataLayout();
  llvm::Value* offset = build.getInt32(0);
  for (llvm::Value* pointer = load.getPointerOperand(); auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer);
       pointer = step->getPointerOperand())
    offset = build.CreateAdd(build.CreateTrunc(llvm::emitGEPOffset(&build, layout, step), build.getInt32Ty()), offset);
  const std::uint64_t last =
      llvm::alignDown(copy.bytes - layout.getTypeStoreSize(load.getType()), load.getAlign().value());
  offset = build.CreateBinaryIntrinsic(llvm::Intrinsic::umin, offset, build.getInt32(static_cast<unsigned>(last)));
  llvm::Value* argument = load.getFunction()->getArg(0);
  const auto start = static_cast<std::uint64_t>(*copy.fill->getRawSource()->getPointerOffsetFrom(argument, layout));
  llvm::Value* place = build.CreatePtrAdd(argument, build.CreateZExt(offset, build.getInt64Ty()));
  load.replaceAllUsesWith(
      build.CreateAlignedLoad(load.getType(), build.CreatePtrAdd(place, build.getInt64(start)), load.getAlign()));
}

}  // namespace

void read_arguments_in_place(llvm::Function& entry) {
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : entry.getEntryBlock())
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) variables.push_back(variable);
  for (llvm::AllocaInst* variable : variables) {
    const std::optional<ArgumentCopy> copy = as_argument_copy(*variable);
    if (!copy) continue;
    for (llvm::LoadInst* load : copy->loads) read_in_place(*load, *copy);
    for (llvm::Instruction* part : llvm::reverse(copy->parts)) part->eraseFromParent();
  }
}

}  // namespace heddle::compiler::ptx
