#include "compiler/check/caller.h"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler::checking {
namespace {

constexpr llvm::StringLiteral unknown_line = "an unknown line";

// Its callers pass poison for now.
llvm::Function& with_item_parameter(llvm::Function& function) {
  llvm::Type* word = llvm::Type::getInt64Ty(function.getContext());
  auto types = llvm::to_vector(function.getFunctionType()->params());
  types.push_back(word);
  llvm::Function* wider = llvm::Function::Create(llvm::FunctionType::get(function.getReturnType(), types, false),
                                                 function.getLinkage(), "", function.getParent());
  wider->copyAttributesFrom(&function);
  wider->copyMetadata(&function, 0);
  wider->takeName(&function);
  wider->splice(wider->begin(), &function);
  for (auto [old, parameter] : llvm::zip(function.args(), wider->args())) old.replaceAllUsesWith(&parameter);
  for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
    auto& call = *llvm::cast<llvm::CallInst>(user);
    auto arguments = llvm::to_vector_of<llvm::Value*>(call.args());
    arguments.push_back(llvm::PoisonValue::get(word));
    llvm::CallInst* again = llvm::IRBuilder<>(&call).CreateCall(wider, arguments);
    again->setAttributes(call.getAttributes());
    replace_and_erase(call, again);
  }
  function.eraseFromParent();
  return *wider;
}

}  // namespace

Caller::Caller(llvm::Function& entry) : builder(entry.getContext()), entry_(entry) {
  text("");
  text(unknown_line);
  builder.SetInsertPointPastAllocas(&entry);
  llvm::Value* item = make_item();
  items_[&entry] = item;
  begin_ = call(call::begin, number(0));
  pass_item_on(item);
  builder.SetInsertPoint(begin_->getNextNode());
}

llvm::Value* Caller::make_item() {
  const auto query = [&](std::string_view name, unsigned dimension) -> llvm::Value* {
    llvm::FunctionCallee callee =
        entry_.getParent()->getOrInsertFunction(name, builder.getInt64Ty(), builder.getInt32Ty());
    mark_pure(*llvm::cast<llvm::Function>(callee.getCallee()));
    return builder.CreateCall(callee, builder.getInt32(dimension));
  };
  const auto linear = [&](std::string_view id, std::string_view size) {
    llvm::Value* sum = query(id, 2);
    for (const unsigned dimension : {1U, 0U}) {
      sum = builder.CreateMul(sum, query(size, dimension));
      sum = builder.CreateAdd(sum, query(id, dimension));
    }
    return sum;
  };
  llvm::Value* group = builder.CreateShl(linear(primitive::group_id, primitive::group_count), group_shift);
  return builder.CreateAdd(group, linear(primitive::local_id, primitive::local_size));
}

void Caller::pass_item_on(llvm::Value* item) {
  std::vector<llvm::Function*> callees;
  for (llvm::Function& function : *entry_.getParent())
    if (!function.isDeclaration() && &function != &entry_) callees.push_back(&function);
  for (llvm::Function*& function : callees) {
    function = &with_item_parameter(*function);
    items_[function] = std::prev(function->arg_end());
  }
  for (llvm::Function* function : callees) {
    for (llvm::User* user : function->users()) {
      auto& call = *llvm::cast<llvm::CallInst>(user);
      call.setArgOperand(call.arg_size() - 1, call.getFunction() == &entry_ ? item : items_[call.getFunction()]);
    }
  }
}

std::uint64_t Caller::text(llvm::StringRef text) {
  text = text.split('\0').first;
  if (!texts_.contains(text) && texts_.size() > static_cast<std::size_t>(Text::most)) text = unknown_line;
  const auto [found, is_new] = texts_.try_emplace(text, texts_.size());
  if (is_new) all_texts_.append(text).push_back('\0');
  return found->second;
}

std::uint64_t Caller::line_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* place = instruction.getDebugLoc();
  while (place && place->getLine() == 0) place = place->getInlinedAt();
  return place ? text(fmt::format("{}:{}", place->getFilename().str(), place->getLine())) : text(unknown_line);
}

llvm::CallInst* Caller::call(std::string_view name, llvm::ArrayRef<llvm::Value*> arguments) {
  const bool is_access = name == call::read || name == call::write;
  llvm::SmallVector<llvm::Value*, 8> values{items_.at(builder.GetInsertBlock()->getParent())};
  for (llvm::Value* argument : arguments)
    values.push_back(argument->getType()->isPointerTy() ? argument
                                                        : builder.CreateZExtOrTrunc(argument, builder.getInt64Ty()));
  llvm::SmallVector<llvm::Type*, 8> types;
  for (llvm::Value* value : values) types.push_back(value->getType());
  llvm::CallInst* made = builder.CreateCall(
      entry_.getParent()->getOrInsertFunction(
          name, llvm::FunctionType::get(is_access ? builder.getInt64Ty() : builder.getVoidTy(), types, false)),
      values);
  made->setMemoryEffects(is_access ? llvm::MemoryEffects::inaccessibleOrArgMemOnly()
                                   : llvm::MemoryEffects::inaccessibleMemOnly());
  return made;
}

llvm::Value* Caller::parcel(std::uint64_t offset, std::uint64_t value_bytes) {
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  llvm::Type* type = llvm::ArrayType::get(builder.getInt8Ty(), parcel_value_offset + 2 * value_bytes);
  llvm::AllocaInst*& variable = parcels_[function];
  if (!variable)
    variable = new llvm::AllocaInst(type, private_space, nullptr, llvm::Align(parcel_value_offset), "parcel",
                                    function->getEntryBlock().begin());
  if (variable->getAllocatedType()->getArrayNumElements() < type->getArrayNumElements())
    variable->setAllocatedType(type);
  return offset == 0 ? variable : builder.CreatePtrAdd(variable, number(offset));
}

void Caller::finish() {
  builder.SetInsertPoint(begin_);
  begin_->setArgOperand(1, address(builder.CreateGlobalString(all_texts_, "", private_space, entry_.getParent())));
}

}  // namespace heddle::compiler::checking
