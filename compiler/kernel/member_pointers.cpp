#include "compiler/kernel/member_pointers.h"

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>
#include <optional>
#include <utility>

#include "compiler/ir/access.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/harden.h"

namespace heddle::compiler {
namespace {

constexpr llvm::StringLiteral lifted_mark = "heddle.member";
constexpr std::int64_t address_bytes = sizeof(std::uint64_t);

// Past these, the kernel is left to count as following any pointer.
constexpr std::uint64_t most_struct_bytes = 4096;
constexpr std::size_t most_member_copies = 2048;
constexpr unsigned most_inlining_rounds = 12;
constexpr unsigned most_inlined_instructions = 30'000;

struct Member {
  llvm::Argument* argument;
  std::int64_t offset;
  unsigned space;  // The host can give only global memory for a generic pointer.

  bool operator==(const Member&) const = default;
};

using Members = std::map<std::int64_t, Member>;  // By their offsets in a struct argument, or in a variable.

void find_members(llvm::Argument& argument, llvm::Type* type, std::int64_t offset, Members& members) {
  const llvm::DataLayout& data = argument.getParent()->getDataLayout();
  if (type->isPointerTy()) {
    const unsigned space = type->getPointerAddressSpace();
    if (space != private_space && space != local_space)
      members.emplace(offset, Member{&argument, offset, space == constant_space ? constant_space : global_space});
  } else if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
    for (const auto [part, start] : llvm::zip(record->elements(), data.getStructLayout(record)->getMemberOffsets()))
      if (!part->isEmptyTy()) find_members(argument, part, offset + static_cast<std::int64_t>(start), members);
  } else if (type->isArrayTy() && !type->isEmptyTy()) {
    const auto step = static_cast<std::int64_t>(data.getTypeAllocSize(type->getArrayElementType()));
    for (std::int64_t index = 0; std::cmp_less(index, type->getArrayNumElements()); ++index)
      find_members(argument, type->getArrayElementType(), offset + index * step, members);
  }
}

// The bytes of the outermost array in the type that has this offset, if there is one.
std::optional<std::pair<std::int64_t, std::int64_t>> array_around(llvm::Type* type, std::int64_t offset,
                                                                  const llvm::DataLayout& data) {
  for (std::int64_t start = 0;;) {
    const auto end = start + static_cast<std::int64_t>(data.getTypeAllocSize(type));
    if (offset < start || offset >= end) return std::nullopt;
    if (type->isArrayTy()) return std::pair(start, end);
    auto* record = llvm::dyn_cast<llvm::StructType>(type);
    if (!record) return std::nullopt;
    const llvm::StructLayout& layout = *data.getStructLayout(record);
    const unsigned index = layout.getElementContainingOffset(static_cast<std::uint64_t>(offset - start));
    start += static_cast<std::int64_t>(layout.getElementOffset(index));
    type = record->getElementType(index);
  }
}

// Follows the pointers from the struct arguments, through the variables that those are copied to, to their loads.
class MemberFlow {
 public:
  explicit MemberFlow(llvm::Function& kernel) : data_(kernel.getDataLayout()) {
    for (llvm::Argument& argument : kernel.args()) {
      if (!argument.hasByValAttr()) continue;
      Members members;
      if (data_.getTypeAllocSize(argument.getParamByValType()) > most_struct_bytes)
        is_clear_ = false;
      else
        find_members(argument, argument.getParamByValType(), 0, members);
      if (!members.empty()) holders_[&argument] = std::move(members);
    }
  }

  bool has_members() const { return !holders_.empty(); }

  // False if a pointer goes where it cannot be followed. `calls` may be all that is in the way.
  bool follow() {
    for (std::size_t known = 0; is_clear_ && std::exchange(known, copies_ + 1) != copies_ + 1;) {
      loads.clear();
      for (std::size_t index = 0; index < holders_.size(); ++index) follow_holder(*holders_.begin()[index].first);
    }
    return is_clear_ && calls.empty();
  }

  llvm::MapVector<llvm::LoadInst*, Member> loads;
  llvm::SetVector<llvm::CallInst*> calls;

 private:
  struct Place {
    llvm::Value* holder;
    std::int64_t offset = 0;  // Without the indices that are not constant.
    bool is_exact = true;
  };

  void follow_holder(llvm::Value& holder) {
    std::vector<std::pair<llvm::Value*, Place>> pointers{{&holder, {&holder}}};
    while (is_clear_ && !pointers.empty()) {
      const auto [pointer, place] = pointers.back();
      pointers.pop_back();
      for (llvm::Use& use : pointer->uses()) {
        if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(use.getUser()))
          pointers.emplace_back(step, after(*step, place));
        else if (llvm::isa<llvm::AddrSpaceCastInst, llvm::BitCastInst>(use.getUser()))
          pointers.emplace_back(use.getUser(), place);
        else
          is_clear_ = is_clear_ && take(use, place);
      }
    }
  }

  Place after(const llvm::GetElementPtrInst& step, Place place) {
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> varying;
    llvm::APInt constant(64, 0);
    is_clear_ = is_clear_ && step.getType()->isPointerTy() && step.collectOffset(data_, 64, varying, constant) &&
                constant.isSignedIntN(32);
    return {place.holder, is_clear_ ? place.offset + constant.getSExtValue() : 0, place.is_exact && varying.empty()};
  }

  bool take(const llvm::Use& use, const Place& place) {
    llvm::User* user = use.getUser();
    const std::optional<DirectAccess> direct = direct_access(use);
    if (!direct) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      const bool has_body = call && call->getCalledFunction() && !call->getCalledFunction()->isDeclaration();
      if (has_body) calls.insert(call);
      return has_body || only_inspects(*user) || llvm::isa<llvm::LifetimeIntrinsic>(user);
    }
    const std::optional<Members> met = members_met(place, *direct->bytes);
    if (!met || met->empty()) return met.has_value();
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) return take_load(*load, place, *met);
    auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(user);
    if (!copy) return false;
    return direct->access.reads ? take_copy(*copy, place, *met) : copies_members(*copy, place, *met);
  }

  // Nothing if it is not known which, or if it has only a part of one. An index stays within its array.
  std::optional<Members> members_met(const Place& place, const llvm::Value& bytes) {
    const Members& members = holders_[place.holder];
    const auto* count = llvm::dyn_cast<llvm::ConstantInt>(&bytes);
    const bool is_known = place.is_exact && count && count->getValue().isIntN(32);
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(place.holder);
    const auto range =
        is_known
            ? std::optional(std::pair(place.offset, place.offset + static_cast<std::int64_t>(count->getZExtValue())))
            : array_around(variable ? variable->getAllocatedType()
                                    : llvm::cast<llvm::Argument>(place.holder)->getParamByValType(),
                           place.offset, data_);
    if (!range) return std::nullopt;
    Members met(members.upper_bound(range->first - address_bytes), members.lower_bound(range->second));
    const bool is_whole = met.empty() || (is_known && met.begin()->first >= range->first &&
                                          met.rbegin()->first + address_bytes <= range->second);
    return is_whole ? std::optional(std::move(met)) : std::nullopt;
  }

  bool take_load(llvm::LoadInst& load, const Place& place, const Members& met) {
    const auto& [offset, member] = *met.begin();
    llvm::Type* type = load.getType();
    const bool fits =
        type->isIntegerTy(64) ||
        (type->isPointerTy() && (type->getPointerAddressSpace() == member.space ||
                                 (type->getPointerAddressSpace() == generic_space && member.space == global_space)));
    loads.insert({&load, member});
    return fits && load.isSimple() && offset == place.offset;
  }

  bool take_copy(llvm::MemTransferInst& copy, const Place& from, const Members& met) {
    const auto [holder, start] = exact_place(*copy.getRawDest());
    if (!llvm::isa<llvm::AllocaInst>(holder)) return false;
    for (const auto& [offset, member] : met) {
      const auto [entry, is_new] = holders_[holder].emplace(start + offset - from.offset, member);
      if (entry->second != member) return false;
      copies_ += is_new;
    }
    return copies_ <= most_member_copies;
  }

  // Whether it writes these members with themselves. A load before that would be of a variable that has no value.
  bool copies_members(llvm::MemTransferInst& copy, const Place& to, const Members& met) {
    const auto [holder, start] = exact_place(*copy.getRawSource());
    const auto* source = holders_.find(holder);
    return source != holders_.end() && llvm::all_of(met, [&](const auto& written) {
             const auto read = source->second.find(start + written.first - to.offset);
             return read != source->second.end() && read->second == written.second;
           });
  }

  std::pair<llvm::Value*, std::int64_t> exact_place(llvm::Value& pointer) const {
    llvm::APInt offset(64, 0);
    llvm::Value* base = pointer.stripAndAccumulateConstantOffsets(data_, offset, /*AllowNonInbounds=*/true);
    return offset.isSignedIntN(32) ? std::pair(base, offset.getSExtValue()) : std::pair(&pointer, std::int64_t{0});
  }

  const llvm::DataLayout& data_;
  llvm::MapVector<llvm::Value*, Members> holders_;
  std::size_t copies_ = 0;
  bool is_clear_ = true;
};

// Inlining folds constants, so the callee is hardened first. Its `restrict` would not hold across a barrier.
bool inline_early(llvm::CallInst& call, unsigned& budget) {
  llvm::Function& callee = *call.getCalledFunction();
  const unsigned size = callee.getInstructionCount();
  if (size > budget || &callee == call.getFunction()) return false;
  budget -= size;
  harden_function(callee);
  for (llvm::Argument& argument : callee.args()) {
    argument.removeAttr(llvm::Attribute::NoAlias);
    call.removeParamAttr(argument.getArgNo(), llvm::Attribute::NoAlias);
  }
  llvm::InlineFunctionInfo info;
  return llvm::InlineFunction(call, info).isSuccess();
}

// Compilers move a pointer as an integer where its address space changes.
void replace_load(llvm::LoadInst& load, llvm::Value& pointer) {
  llvm::IRBuilder<> builder(&load);
  const unsigned space = pointer.getType()->getPointerAddressSpace();
  for (llvm::User* user : llvm::to_vector(load.users())) {
    auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(user);
    if (cast &&
        (cast->getAddressSpace() == space || (cast->getAddressSpace() == generic_space && space == global_space)))
      replace_and_erase(*cast, builder.CreateAddrSpaceCast(&pointer, cast->getType()));
  }
  if (load.use_empty())
    load.eraseFromParent();
  else
    replace_and_erase(load, builder.CreatePointerCast(&pointer, load.getType()));
}

void lift_loads(llvm::Function& kernel, const llvm::MapVector<llvm::LoadInst*, Member>& loads) {
  llvm::IRBuilder<> builder(&kernel.getEntryBlock(), kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  std::map<std::pair<unsigned, std::int64_t>, llvm::LoadInst*> lifted;
  const auto lifted_for = [&](const Member& member) -> llvm::LoadInst*& {
    return lifted[{member.argument->getArgNo(), member.offset}];
  };
  for (const auto& [load, member] : loads) {
    if (lifted_for(member)) continue;
    const auto offset = static_cast<std::uint64_t>(member.offset);
    lifted_for(member) = builder.CreateAlignedLoad(
        builder.getPtrTy(member.space), builder.CreatePtrAdd(member.argument, builder.getInt64(offset)),
        llvm::commonAlignment(member.argument->getParamAlign().valueOrOne(), offset));
    lifted_for(member)->setMetadata(lifted_mark, llvm::MDNode::get(kernel.getContext(), {}));
  }
  for (const auto& [load, member] : loads) replace_load(*load, *lifted_for(member));
  kernel.addFnAttr(lifted_mark);
}

void lift_members_of(llvm::Function& kernel) {
  if (!MemberFlow(kernel).has_members()) return;
  unsigned budget = most_inlined_instructions;
  for (unsigned round = 0; round < most_inlining_rounds; ++round) {
    llvm::removeUnreachableBlocks(kernel);
    run_passes(kernel, "sroa");
    MemberFlow flow(kernel);
    if (flow.follow()) return lift_loads(kernel, flow.loads);
    if (flow.calls.empty()) return;
    for (llvm::CallInst* call : flow.calls)
      if (!inline_early(*call, budget)) return;
  }
}

}  // namespace

// A kernel that another calls may be given pointers to any memory.
void lift_member_pointers(llvm::Module& module) {
  for (llvm::Function& function : module)
    if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL && !function.isDeclaration() &&
        function.use_empty())
      lift_members_of(function);
}

bool has_lifted_members(const llvm::Function& kernel) { return kernel.hasFnAttribute(lifted_mark); }

void describe_member_pointers(const llvm::Function& kernel, std::vector<ArgumentInfo>& arguments) {
  AccessAnalysis accesses;
  for (const llvm::Instruction& instruction : kernel.getEntryBlock()) {
    if (!instruction.getMetadata(lifted_mark)) continue;
    llvm::APInt offset(64, 0);
    const auto* argument = llvm::cast<llvm::Argument>(
        instruction.getOperand(0)->stripAndAccumulateConstantOffsets(kernel.getDataLayout(), offset, true));
    const ArgumentInfo& holder = arguments[argument->getArgNo()];
    const bool is_global = instruction.getType()->getPointerAddressSpace() == global_space;
    const Access access = accesses.through(instruction);
    arguments.push_back({.name = fmt::format("{}+{}", holder.name, offset.getZExtValue()),
                         .kind = is_global ? ArgumentKind::global_pointer : ArgumentKind::constant_pointer,
                         .offset = holder.offset + offset.getZExtValue(),
                         .size = sizeof(std::uint64_t),
                         .reads = access.reads,
                         .writes = access.writes && is_global,
                         .is_member = true});
  }
}

}  // namespace heddle::compiler
