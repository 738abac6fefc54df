#include "compiler/check/objects.h"

#include <fmt/format.h>

#include "compiler/check/marks.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler::checking {

using llvm::Value;

Objects::Objects(llvm::Function& entry, const KernelInfo& kernel, Caller& caller)
    : entry_(entry), kernel_(kernel), caller_(caller), builder_(caller.builder) {
  for (llvm::GlobalVariable& variable : entry.getParent()->globals()) {
    const llvm::StringRef name = variable_name(variable);
    const std::uint64_t flags = variable.isConstant() || name.empty() ? label::cannot_race : 0;
    const Values object{caller.number(caller.text(name) | flags), caller.address(&variable),
                        caller.number(*size_of(variable))};
    objects_.push_back(object);
    origins_[&variable] = name.empty() ? trusted() : object;
  }
  add_arguments();
  origins_[entry.getArg(0)] =
      objects_.emplace_back(Values{caller.number(caller.text("the block of arguments") | label::cannot_race),
                                   caller.address(entry.getArg(0)), caller.number(kernel.block_bytes)});
  bounded(label::cannot_race, caller.number(0), kernel.arguments.size());
  // One of them may point to another, which this kernel does not name.
  if (kernel.uses_program_variables) objects_.push_back(trusted());
  for (const auto& [index, object] : llvm::enumerate(objects_))
    notes_.push_back(caller.call(call::object, {caller.number(index), object[0], object[1], object[2]}));
}

Value* Objects::field(std::size_t offset) {
  return builder_.CreateLoad(builder_.getInt64Ty(), builder_.CreatePtrAdd(entry_.getArg(0), caller_.number(offset)));
}

Objects::Values Objects::bounded(std::uint64_t label, Value* pointer, std::size_t bounds_index) {
  const std::size_t offset = *kernel_.bounds_offset + bounds_index * sizeof(Bounds);
  Value* before = field(offset + offsetof(Bounds, before));
  return objects_.emplace_back(Values{caller_.number(label), builder_.CreateSub(pointer, before),
                                      builder_.CreateAdd(before, field(offset + offsetof(Bounds, after)))});
}

Objects::Values Objects::trusted() {
  return {caller_.number(label::cannot_race), caller_.number(0), caller_.number(~std::uint64_t{0})};
}

void Objects::add_arguments() {
  llvm::Function* local_memory = entry_.getParent()->getFunction(primitive::local_memory);
  for (const auto& [index, argument] : llvm::enumerate(kernel_.arguments)) {
    const bool is_local = argument.kind == ArgumentKind::local_pointer;
    if (argument.kind == ArgumentKind::value || argument.kind == ArgumentKind::sampler || (is_local && !local_memory))
      continue;
    Value* pointer = field(argument.offset);
    if (is_local) pointer = builder_.CreateAdd(pointer, caller_.address(builder_.CreateCall(local_memory)));
    const std::string name = argument.name.empty() ? fmt::format("argument {}", index)
                                                   : fmt::format("argument {} ('{}')", index, argument.name);
    const std::uint64_t flags = is_local || argument.writes ? 0 : label::is_only_read;
    arguments_[static_cast<std::int64_t>(argument.offset)] =
        bounded(caller_.text(name) | (index + 1) << label::argument_shift | flags, pointer, index);
  }
}

std::optional<std::uint64_t> Objects::size_of(const Value& object) const {
  const llvm::DataLayout& data = entry_.getDataLayout();
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object))
    return data.getTypeAllocSize(global->getValueType());
  if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&object)) return *variable->getAllocationSize(data);
  return &object == entry_.getArg(0) ? std::optional(kernel_.block_bytes) : std::nullopt;
}

// Null unless the value is loaded from where the block has a pointer argument.
const Objects::Values* Objects::argument_in(Value* value) const {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  const auto offset =
      load ? load->getPointerOperand()->getPointerOffsetFrom(entry_.getArg(0), entry_.getDataLayout()) : std::nullopt;
  const auto found = offset ? arguments_.find(*offset) : arguments_.end();
  return found == arguments_.end() ? nullptr : &found->second;
}

Objects::Values Objects::origin(Value* pointer) {
  if (const auto found = origins_.find(pointer); found != origins_.end()) return found->second;
  const Values found = find_origin(pointer);
  return origins_[pointer] = found;
}

Objects::Values Objects::find_origin(Value* pointer) {
  if (const Values* argument = argument_in(pointer)) return *argument;
  if (auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
    const Values* argument =
        is_call_of(*step->getPointerOperand(), primitive::local_memory) ? argument_in(step->getOperand(1)) : nullptr;
    return argument ? *argument : origin(step->getPointerOperand());
  }
  if (llvm::isa<llvm::AddrSpaceCastOperator, llvm::BitCastOperator, llvm::FreezeInst>(pointer))
    return origin(llvm::cast<llvm::User>(pointer)->getOperand(0));
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) return origin_of_phi(*phi);
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
    Values object = origin(choice->getTrueValue());
    const Values other = origin(choice->getFalseValue());
    builder_.SetInsertPoint(choice);
    for (auto [part, or_else] : llvm::zip_equal(object, other))
      part = builder_.CreateSelect(choice->getCondition(), part, or_else);
    return object;
  }
  if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(pointer)) {
    builder_.SetInsertPoint(variable->getNextNode());
    return {caller_.number(caller_.text(variable_name(*variable)) | label::cannot_race), caller_.address(variable),
            caller_.number(*size_of(*variable))};
  }
  if (is_call_of(*pointer, primitive::printf_buffer)) return trusted();
  has_unknown_origins_ = true;
  return {caller_.number(0), caller_.number(0), caller_.number(0)};
}

Objects::Values Objects::origin_of_phi(llvm::PHINode& phi) {
  Values object;
  builder_.SetInsertPoint(&phi);
  for (Value*& part : object) part = builder_.CreatePHI(builder_.getInt64Ty(), phi.getNumIncomingValues());
  origins_[&phi] = object;
  for (auto [value, block] : llvm::zip_equal(phi.incoming_values(), phi.blocks())) {
    const Values incoming = origin(value);
    for (auto [part, from] : llvm::zip_equal(object, incoming))
      llvm::cast<llvm::PHINode>(part)->addIncoming(from, block);
  }
  return object;
}

bool Objects::is_within_constant(Value* pointer, Value* bytes) const {
  llvm::APInt offset(64, 0);
  const Value* object = pointer->stripAndAccumulateConstantOffsets(entry_.getDataLayout(), offset, true);
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
  const auto* count = llvm::dyn_cast<llvm::ConstantInt>(bytes);
  if (!count || (object != entry_.getArg(0) && !(variable && variable->isConstant()))) return false;
  const std::uint64_t size = *size_of(*object);
  return count->getZExtValue() <= size && offset.ule(size - count->getZExtValue());
}

void Objects::finish() {
  if (has_unknown_origins_) return;
  for (llvm::Instruction* note : notes_) note->eraseFromParent();
}

}  // namespace heddle::compiler::checking
