#include "compiler/check/unset_values.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/check/marks.h"
#include "compiler/ir/access.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler::checking {
namespace {

using llvm::Instruction;
using llvm::Value;

bool reads_memory(const llvm::User& user) {
  return llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user);
}

bool is_shuffle(const Value& value) {
  return is_call_of(value, primitive::shuffle) || is_call_of(value, primitive::shuffle_long);
}

bool may_load_unset(const Instruction& instruction) {
  if (!reads_memory(instruction)) return false;
  const Value* pointer = instruction.getOperand(0);
  const Value* object = llvm::getUnderlyingObject(pointer);
  const auto is_shared = [](const Value* value) {
    return llvm::is_contained({global_space, constant_space}, value->getType()->getPointerAddressSpace());
  };
  const bool is_block = llvm::isa<llvm::Argument>(object) && instruction.getFunction()->use_empty();
  return !is_shared(pointer) && !is_shared(object) && !is_block;
}

// A function that is left out of line may well ignore an argument, unless it is a built-in one.
bool passes_on(const Instruction& user) {
  if (user.getType()->isVoidTy() || reads_memory(user) || is_padding_mark(user)) return false;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&user);
  return !call || call->getCalledFunction()->isDeclaration() ||
         call->getCalledFunction()->hasFnAttribute(llvm::Attribute::NoInline);
}

// With the arithmetic by which a mark is spread over a promoted variable.
bool only_moves(const Instruction& user) {
  const auto widens_mark = [](const Value* value) {
    return llvm::isa<llvm::ZExtInst>(value) && unset_variable(*llvm::cast<llvm::User>(value)->getOperand(0));
  };
  return llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst, llvm::BitCastInst, llvm::InsertElementInst,
                   llvm::ShuffleVectorInst, llvm::InsertValueInst, llvm::ExtractValueInst>(user) ||
         widens_mark(&user) || (user.getOpcode() == Instruction::Mul && widens_mark(user.getOperand(0)));
}

template <class IsSource, class Passes>
llvm::DenseSet<const Value*> flow(llvm::ArrayRef<Instruction*> instructions, IsSource is_source, Passes passes) {
  llvm::SetVector<const Instruction*> reached;
  for (const Instruction* instruction : instructions)
    if (is_source(*instruction)) reached.insert(instruction);
  for (std::size_t i = 0; i < reached.size(); ++i)
    for (const llvm::User* user : reached[i]->users())
      if (passes(*llvm::cast<Instruction>(user))) reached.insert(llvm::cast<Instruction>(user));
  return {reached.begin(), reached.end()};
}

unsigned lanes_in(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector ? vector->getNumElements() : 0;
}

// Such as the fourth of a vector of three, which is stored with the others.
void define_spare_lanes(llvm::ShuffleVectorInst& shuffle) {
  llvm::SmallVector<int> mask(shuffle.getShuffleMask());
  const bool has_constant = llvm::isa<llvm::Constant>(shuffle.getOperand(1));
  if (llvm::isa<llvm::UndefValue>(shuffle.getOperand(1)))
    shuffle.setOperand(1, llvm::Constant::getNullValue(shuffle.getOperand(1)->getType()));
  llvm::replace(mask, llvm::PoisonMaskElem,
                has_constant ? static_cast<int>(lanes_in(shuffle.getOperand(0)->getType())) : 0);
  shuffle.setShuffleMask(mask);
}

// LLVM leaves a promoted struct's padding, with any members beside it that nothing uses, in a variable of its own.
bool copies_padding(const llvm::MemTransferInst& copy) {
  const auto* source = llvm::dyn_cast<llvm::AllocaInst>(copy.getSource());
  return source && source->getAllocatedType()->isArrayTy() &&
         source->getAllocatedType()->getArrayElementType()->isIntegerTy(8);
}

// Programs often leave part of an array unset.
std::uint64_t needed_parts(const llvm::MemTransferInst& copy, const Members& members) {
  llvm::Type* type = copied_type(copy);
  if (!type) return 0;
  const std::uint64_t size = part_bytes(copy.getDataLayout().getTypeAllocSize(type));
  std::uint64_t parts = 0;
  for (const auto [offset, bytes] : members.runs(type, Members::Without::arrays))
    for (std::uint64_t part = divide_up(offset, size); (part + 1) * size <= offset + bytes; ++part)
      parts |= std::uint64_t{1} << part;
  return parts;
}

}  // namespace

UnsetValues::UnsetValues(llvm::ArrayRef<Instruction*> instructions, const Members& members, Caller& caller)
    : members_(members), caller_(caller), builder_(caller.builder), data_(instructions.front()->getDataLayout()) {
  const auto is_mark = [](const Instruction& value) { return unset_variable(value).has_value(); };
  suspects_ =
      flow(instructions, [&](const Instruction& value) { return is_mark(value) || may_load_unset(value); }, passes_on);
  unread_ = flow(instructions, is_mark, only_moves);
}

llvm::Type* UnsetValues::bits_type(llvm::Type* type) const {
  if (type->isArrayTy())
    return llvm::ArrayType::get(bits_type(type->getArrayElementType()), type->getArrayNumElements());
  if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
    llvm::SmallVector<llvm::Type*> members;
    for (llvm::Type* member : record->elements()) members.push_back(bits_type(member));
    return llvm::StructType::get(type->getContext(), members, record->isPacked());
  }
  return type->getWithNewType(
      builder_.getIntNTy(static_cast<unsigned>(data_.getTypeSizeInBits(type->getScalarType()))));
}

UnsetValues::Shadow UnsetValues::shadow_of(Value* value) const {
  if (const auto found = shadows_.find(value); found != shadows_.end()) return found->second;
  return {llvm::Constant::getNullValue(bits_type(value->getType())), builder_.getInt32(0)};
}

Value* UnsetValues::has_any(Value* bits) {
  llvm::Type* type = bits->getType();
  if (type->isIntegerTy()) return builder_.CreateIsNotNull(bits);
  if (type->isVectorTy()) {
    Value* all = builder_.CreateExtractElement(bits, std::uint64_t{0});
    for (unsigned lane = 1; lane < lanes_in(type); ++lane)
      all = builder_.CreateOr(all, builder_.CreateExtractElement(bits, lane));
    return has_any(all);
  }
  Value* any = builder_.getFalse();
  for (unsigned part = 0; part < (type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements());
       ++part)
    any = builder_.CreateOr(has_any(builder_.CreateExtractValue(bits, part)), any);
  return any;
}

Value* UnsetValues::spread(Value* condition, llvm::Type* type) {
  if (!type->isAggregateType())
    return builder_.CreateSelect(condition, llvm::Constant::getAllOnesValue(type), llvm::Constant::getNullValue(type));
  Value* bits = llvm::Constant::getNullValue(type);
  for (unsigned part = 0; llvm::Type* held = llvm::ExtractValueInst::getIndexedType(type, part); ++part)
    bits = builder_.CreateInsertValue(bits, spread(condition, held), part);
  return bits;
}

UnsetValues::Shadow UnsetValues::wholly(Value* origin, llvm::Type* type) {
  return {spread(builder_.CreateIsNotNull(origin), bits_type(type)), origin};
}

Value* UnsetValues::either(Value* a, Value* b) {
  if (a == builder_.getInt32(0) || a == b) return b;
  return b == builder_.getInt32(0) ? a : builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, a, b);
}

// A promoted variable is read by the first instruction that computes with it.
Value* UnsetValues::origin_of_operands(Instruction& instruction) {
  Value* origin = builder_.getInt32(0);
  bool is_first_read = false;
  for (Value* operand : instruction.operand_values()) {
    if (!suspects_.contains(operand)) continue;
    origin = either(origin, shadow_of(operand).origin);
    is_first_read |= unread_.contains(operand) && !only_moves(instruction);
  }
  if (!is_first_read) return origin;
  Value* has_no_line = builder_.CreateICmpULT(builder_.CreateSub(origin, builder_.getInt32(1)),
                                              builder_.getInt32((1U << read_shift) - 1));
  return builder_.CreateSelect(has_no_line, builder_.CreateOr(origin, caller_.line_of(instruction) << read_shift),
                               origin);
}

// Null unless it is an instruction that may leave uninitialised bits behind, or keep them apart from others.
Value* UnsetValues::exact_bits(Instruction& instruction) {
  const auto operand = [&](unsigned index) { return instruction.getOperand(index); };
  const auto bits = [&](unsigned index) { return shadow_of(operand(index)).bits; };
  const auto is_set = [&](unsigned index) { return !suspects_.contains(operand(index)); };
  const auto with_bits_for = [&](unsigned count) -> Value* {
    for (unsigned index = count; index < instruction.getNumOperands(); ++index)
      if (!is_set(index)) return nullptr;
    Instruction* copy = instruction.clone();
    copy->mutateType(bits_type(instruction.getType()));
    copy->dropPoisonGeneratingAnnotations();
    for (unsigned index = 0; index < count; ++index) copy->setOperand(index, bits(index));
    return builder_.CreateFreeze(builder_.Insert(copy));
  };
  switch (instruction.getOpcode()) {
    case Instruction::And:
    case Instruction::Or: {
      // A bit is left open by an operand that is 1 for `and`, 0 for `or`, or unset.
      const auto open = [&](unsigned index) {
        Value* value = builder_.CreateFreeze(operand(index));
        return builder_.CreateOr(instruction.getOpcode() == Instruction::And ? value : builder_.CreateNot(value),
                                 bits(index));
      };
      Value* first = builder_.CreateAnd(bits(0), open(1));
      return builder_.CreateOr(first, builder_.CreateAnd(bits(1), open(0)));
    }
    case Instruction::Xor: return builder_.CreateOr(bits(0), bits(1));
    case Instruction::Freeze: return bits(0);
    case Instruction::BitCast: return builder_.CreateBitCast(bits(0), bits_type(instruction.getType()));
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
    case Instruction::ExtractElement:
    case Instruction::ExtractValue: return with_bits_for(1);
    case Instruction::InsertElement:
    case Instruction::InsertValue:
    case Instruction::ShuffleVector: return with_bits_for(2);
    default: return nullptr;
  }
}

UnsetValues::Shadow UnsetValues::derive_choice(llvm::SelectInst& choice) {
  const Shadow condition = shadow_of(choice.getCondition());
  const Shadow a = shadow_of(choice.getTrueValue());
  const Shadow b = shadow_of(choice.getFalseValue());
  Value* takes_a = builder_.CreateFreeze(choice.getCondition());
  Value* bits = builder_.CreateSelect(takes_a, a.bits, b.bits);
  if (suspects_.contains(choice.getCondition()))
    bits = builder_.CreateSelect(condition.bits, spread(builder_.getTrue(), bits->getType()), bits);
  if (!takes_a->getType()->isVectorTy())
    return {bits, either(builder_.CreateSelect(takes_a, a.origin, b.origin), condition.origin)};
  Value* origin = origin_of_operands(choice);
  return {bits, builder_.CreateSelect(has_any(bits), origin, builder_.getInt32(0))};
}

UnsetValues::Shadow UnsetValues::derive(Instruction& instruction) {
  llvm::Type* type = instruction.getType();
  if (const std::optional<llvm::StringRef> variable = unset_variable(instruction))
    return wholly(builder_.getInt32(static_cast<Origin>(caller_.text(*variable))), type);
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    phis_.push_back(phi);
    return {builder_.CreatePHI(bits_type(type), 2), builder_.CreatePHI(builder_.getInt32Ty(), 2)};
  }
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) return derive_choice(*choice);
  if (is_shuffle(instruction)) {
    Instruction* copy = instruction.clone();
    copy->setOperand(0, builder_.CreateZExt(shadow_of(instruction.getOperand(0)).origin, type));
    return wholly(builder_.CreateTrunc(builder_.CreateFreeze(builder_.Insert(copy)), builder_.getInt32Ty()), type);
  }
  Value* origin = origin_of_operands(instruction);
  if (Value* bits = exact_bits(instruction))
    return {bits, builder_.CreateSelect(has_any(bits), origin, builder_.getInt32(0))};

  const auto suspects = llvm::make_filter_range(instruction.operand_values(),
                                                [&](const Value* operand) { return suspects_.contains(operand); });
  if (!type->isVectorTy() ||
      llvm::any_of(suspects, [&](const Value* operand) { return lanes_in(operand->getType()) != lanes_in(type); }))
    return wholly(origin, type);
  Value* lanes = nullptr;
  for (Value* operand : suspects) {
    Value* own = builder_.CreateIsNotNull(shadow_of(operand).bits);
    lanes = lanes ? builder_.CreateOr(lanes, own) : own;
  }
  return {builder_.CreateSExt(lanes, bits_type(type)), origin};
}

void UnsetValues::require(Instruction& user, Value* value, Need need) {
  if (!suspects_.contains(value)) return;
  caller_.call(call::need, {caller_.number(caller_.line_of(user)), caller_.number(static_cast<std::uint64_t>(need)),
                            shadow_of(value).origin});
}

void UnsetValues::require_operands(Instruction& instruction) {
  if (is_program_branch(instruction) && instruction.getNumSuccessors() > 1)
    require(instruction, instruction.getOperand(0), Need::branch);
  for (llvm::Use& use : instruction.operands()) {
    if (direct_access(use))
      require(instruction, use, Need::address);
    else if (instruction.isAtomic())
      require(instruction, use, Need::atomic);
  }
}

void UnsetValues::visit(Instruction& instruction) {
  builder_.SetInsertPoint(&instruction);
  if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction)) define_spare_lanes(*shuffle);
  if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction))
    copy_ = {needed_parts(*copy, members_), copies_padding(*copy)};
  require_operands(instruction);
  if (!suspects_.contains(&instruction) || reads_memory(instruction)) return;
  const Shadow shadow = derive(instruction);
  shadows_[&instruction] = shadow;
}

std::uint64_t UnsetValues::pack(Instruction& access) {
  if (reads_memory(access)) return suspects_.contains(&access) ? mode::has_origin : 0;
  if (llvm::isa<llvm::MemTransferInst>(access)) {
    builder_.CreateAlignedStore(builder_.getInt64(copy_.needed_parts),
                                caller_.parcel(parcel_parts_offset, sizeof(std::uint64_t)), llvm::Align(1));
    return copy_.may_be_padding ? mode::may_be_padding : 0;
  }
  const bool fills = llvm::isa<llvm::MemSetInst>(access);
  Value* value = access.getOperand(fills ? 1 : 0);
  if (!suspects_.contains(value) || access.isAtomic()) return 0;
  const std::uint64_t bytes = data_.getTypeStoreSize(value->getType());
  builder_.CreateStore(shadow_of(value).origin, caller_.parcel(0, bytes));
  builder_.CreateAlignedStore(shadow_of(value).bits, caller_.parcel(parcel_value_offset + bytes, bytes),
                              llvm::Align(1));
  return mode::has_origin;
}

void UnsetValues::unpack(Instruction& access) {
  if (!reads_memory(access) || !suspects_.contains(&access)) return;
  llvm::Type* type = access.getType();
  const std::uint64_t bytes = data_.getTypeStoreSize(type);
  Value* origin = builder_.CreateLoad(builder_.getInt32Ty(), caller_.parcel(0, bytes));
  const Shadow shadow =
      llvm::isa<llvm::LoadInst>(access)
          ? Shadow{builder_.CreateAlignedLoad(bits_type(type), caller_.parcel(parcel_value_offset + bytes, bytes),
                                              llvm::Align(1)),
                   origin}
          : wholly(origin, type);
  shadows_[&access] = shadow;
}

void UnsetValues::finish() {
  for (llvm::PHINode* phi : phis_) {
    const auto [bits, origin] = shadow_of(phi);
    for (auto [value, block] : llvm::zip_equal(phi->incoming_values(), phi->blocks())) {
      llvm::cast<llvm::PHINode>(bits)->addIncoming(shadow_of(value).bits, block);
      llvm::cast<llvm::PHINode>(origin)->addIncoming(shadow_of(value).origin, block);
    }
  }
}

}  // namespace heddle::compiler::checking
