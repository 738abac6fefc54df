#include "compiler/check/marks.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/check/padding.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/mangled_name.h"
#include "compiler/ir/uses.h"

namespace heddle::compiler::checking {
namespace {

constexpr llvm::StringLiteral name_attribute = "heddle-name";
constexpr llvm::StringLiteral unset_kind = "heddle.unset";
constexpr llvm::StringLiteral padding_kind = "heddle.padding";
constexpr llvm::StringLiteral step_kind = "heddle.step";
constexpr llvm::StringLiteral branch_kind = "heddle.branch";

constexpr unsigned most_instructions_to_first_store = 256;

void name_variable(llvm::GlobalVariable& variable) {
  // Clang calls a function's variable "function.name", and the first value of a private one "__const.function.name".
  llvm::StringRef name = variable.getName();
  const bool is_private = name.consume_front("__const.");
  // A number may follow, to keep it apart from others. SPIR-V's reader calls one that has no name "id.number".
  const auto [stem, suffix] = name.rsplit('.');
  if (!suffix.empty() && llvm::all_of(suffix, llvm::isDigit)) name = stem == "id" ? "" : stem;
  if (name.contains('.')) name = name.split('.').second.split('.').first;
  const unsigned space = variable.getAddressSpace();
  const char* kind = is_private              ? "private"
                     : space == local_space  ? "local"
                     : space == global_space ? "global"
                                             : "constant";
  variable.addAttribute(name_attribute, variable.getName().starts_with(".str") ? "a string literal"
                                        : name.empty() ? fmt::format("a {} variable", kind)
                                                       : fmt::format("{} variable '{}'", kind, name.str()));
}

// An annotation gives its operand, and no pass sees through it or moves it.
llvm::Value* mark(llvm::IRBuilder<>& builder, llvm::Value* value, llvm::StringRef kind, llvm::Metadata* meaning) {
  llvm::Value* none = llvm::Constant::getNullValue(builder.getPtrTy());
  llvm::CallInst* call = builder.CreateIntrinsic(llvm::Intrinsic::annotation, {value->getType(), none->getType()},
                                                 {value, none, none, builder.getInt32(0)});
  call->setMetadata(kind, llvm::MDNode::get(builder.getContext(), meaning));
  return call;
}

const llvm::Metadata* meaning_of(const llvm::Value& value, llvm::StringRef kind) {
  if (intrinsic_of(value) != llvm::Intrinsic::annotation) return nullptr;
  const llvm::MDNode* node = llvm::cast<llvm::Instruction>(value).getMetadata(kind);
  return node ? node->getOperand(0).get() : nullptr;
}

bool is_set_at_once(const llvm::AllocaInst& variable, const llvm::Instruction* next) {
  for (unsigned count = 0; next && count < most_instructions_to_first_store; ++count, next = next->getNextNode()) {
    if (!llvm::is_contained(next->operand_values(), &variable)) continue;
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(next);
    return store && store->getValueOperand()->getType() == variable.getAllocatedType();
  }
  return false;
}

void fill_with_mark(llvm::AllocaInst& variable, llvm::Instruction& before, const Members& members) {
  const llvm::DataLayout& data = variable.getDataLayout();
  if (variable.isArrayAllocation() || is_set_at_once(variable, &before)) return;
  const std::uint64_t size = data.getTypeAllocSize(variable.getAllocatedType());
  // A pointer that was made from a mark would seem to lead anywhere.
  const std::vector<ByteRun> runs = members.runs(variable.getAllocatedType(), Members::Without::pointers);
  llvm::IRBuilder<> builder(&before);
  builder.SetCurrentDebugLocation({});
  if (runs.empty() || runs.front().bytes != size)
    builder.CreateMemSet(&variable, builder.getInt8(0), size, variable.getAlign());
  if (runs.empty()) return;
  llvm::Value* unset =
      mark(builder, builder.getInt8(0), unset_kind, llvm::MDString::get(builder.getContext(), variable_name(variable)));
  for (const auto [offset, bytes] : runs)
    builder.CreateMemSet(builder.CreatePtrAdd(&variable, builder.getInt64(offset)), unset, bytes,
                         llvm::commonAlignment(variable.getAlign(), offset));
}

// One that is declared in a loop is unset again in each turn.
void mark_unset(llvm::AllocaInst& variable, const Members& members) {
  std::vector<llvm::Instruction*> starts;
  for (llvm::User* user : variable.users())
    if (intrinsic_of(*user) == llvm::Intrinsic::lifetime_start)
      starts.push_back(llvm::cast<llvm::Instruction>(user)->getNextNode());
  if (starts.empty()) {
    starts.push_back(&variable);
    while (llvm::isa<llvm::AllocaInst>(starts.back())) starts.back() = starts.back()->getNextNode();
  }
  for (llvm::Instruction* start : starts) fill_with_mark(variable, *start, members);
}

// Promotion turns a struct's copy into loads and stores, of its padding too. So padding that is copied into a private
// variable passes through a mark.
void mark_padding(llvm::MemTransferInst& copy, const Members& members) {
  llvm::Type* type = copied_type(copy);
  if (!type || !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(copy.getDest()))) return;
  std::vector<ByteRun> runs = members.runs(type, Members::Without::nothing);
  runs.push_back({copy.getLengthInBytes()->getZExtValue(), 0});
  llvm::IRBuilder<> builder(copy.getNextNode());
  builder.SetCurrentDebugLocation(copy.getDebugLoc());
  std::uint64_t at = 0;
  for (const ByteRun& member : runs) {
    while (at < member.offset) {
      const std::uint64_t bytes = std::bit_floor(std::min(member.offset - at, llvm::MinAlign(at, 8)));
      llvm::Value* place = builder.CreatePtrAdd(copy.getRawDest(), builder.getInt64(at));
      llvm::Value* padding =
          builder.CreateAlignedLoad(builder.getIntNTy(8 * static_cast<unsigned>(bytes)), place, llvm::Align(1));
      builder.CreateAlignedStore(mark(builder, padding, padding_kind, llvm::MDString::get(copy.getContext(), "")),
                                 place, llvm::Align(1));
      at += bytes;
    }
    at += member.bytes;
  }
}

std::optional<Step> step_of(const llvm::Function& builtin) {
  const std::optional<MangledName> name = parse_mangled(builtin.getName());
  if (!builtin.isDeclaration() || !name) return std::nullopt;
  return llvm::StringSwitch<std::optional<Step>>(name->function)
      .Cases({"barrier", "work_group_barrier"}, Step::barrier)
      .Case("sub_group_barrier", Step::sub_group_barrier)
      .Cases({"mem_fence", "read_mem_fence", "write_mem_fence", "atomic_work_item_fence"}, Step::fence)
      .Cases({"async_work_group_copy", "async_work_group_strided_copy"}, Step::copy_starts)
      .Case("wait_group_events", Step::wait_for_copies)
      .Default(std::nullopt);
}

void mark_steps(llvm::CallInst& call) {
  const std::optional<Step> step = call.getCalledFunction() ? step_of(*call.getCalledFunction()) : std::nullopt;
  if (!step) return;
  llvm::IRBuilder<> builder(&call);
  const auto add = [&](Step taken) {
    const bool has_flags = taken <= Step::fence && call.arg_size() != 0 && call.getOperand(0)->getType()->isIntegerTy();
    mark(builder, has_flags ? call.getOperand(0) : builder.getInt32(0), step_kind,
         llvm::ConstantAsMetadata::get(builder.getInt8(static_cast<std::uint8_t>(taken))));
  };
  add(*step);
  builder.SetInsertPoint(call.getNextNode());
  if (step == Step::copy_starts) add(Step::copy_ends);
  // With a scope, a barrier may be meant to reach further.
  if (step <= Step::sub_group_barrier && call.arg_size() == 2) add(Step::fence);
}

}  // namespace

void mark_program(llvm::Module& module) {
  llvm::for_each(module.globals(), name_variable);
  const Members members(module);
  for (llvm::Function& function : module) {
    for (llvm::Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)))) {
      if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(instruction))
        mark_unset(*variable, members);
      else if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(instruction))
        mark_padding(*copy, members);
      else if (auto* call = llvm::dyn_cast<llvm::CallInst>(instruction))
        mark_steps(*call);
      else if (instruction->isTerminator() && instruction->getNumSuccessors() > 1)
        instruction->setMetadata(branch_kind, llvm::MDNode::get(module.getContext(), {}));
    }
  }
}

void drop_marks(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::annotation) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users()))
      replace_and_erase(*llvm::cast<llvm::Instruction>(user), user->getOperand(0));
  }
}

llvm::StringRef variable_name(const llvm::GlobalVariable& variable) {
  return variable.getAttribute(name_attribute).getValueAsString();
}

std::string variable_name(const llvm::AllocaInst& variable) {
  const llvm::StringRef name = variable.getName().split('.').first;
  if (name == "retval") return "a function's result";
  return name.empty() ? "a private variable" : fmt::format("private variable '{}'", name.str());
}

std::optional<llvm::StringRef> unset_variable(const llvm::Value& value) {
  const auto* name = llvm::dyn_cast_if_present<llvm::MDString>(meaning_of(value, unset_kind));
  return name ? std::optional(name->getString()) : std::nullopt;
}

bool is_padding_mark(const llvm::Value& value) { return meaning_of(value, padding_kind) != nullptr; }

std::optional<Step> marked_step(const llvm::Instruction& instruction) {
  const llvm::Metadata* meaning = meaning_of(instruction, step_kind);
  if (!meaning) return std::nullopt;
  return static_cast<Step>(llvm::mdconst::extract<llvm::ConstantInt>(meaning)->getZExtValue());
}

bool is_program_branch(const llvm::Instruction& instruction) {
  return instruction.isTerminator() && instruction.getMetadata(branch_kind);
}

}  // namespace heddle::compiler::checking
