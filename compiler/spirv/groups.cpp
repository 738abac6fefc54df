// Reductions, scans, votes, broadcasts and copies by a work-group or a sub-group.
#include "compiler/spirv/groups.h"

#include "compiler/ir/address_space.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

std::string group_prefix(const Operation& op) {
  const auto scope = op.constant<spv::Scope>(0);
  require(scope == spv::Scope::Workgroup || scope == spv::Scope::Subgroup, "it is for a work-group or a sub-group");
  return scope == spv::Scope::Workgroup ? "work_group_" : "sub_group_";
}

// A minimum or a maximum of no values is the end of the type's range, which a wider type has elsewhere.
Value* narrow_again(llvm::IRBuilder<>& builder, std::string_view name, Value* wide, llvm::Type* type, bool is_signed) {
  if (type->isFloatingPointTy()) return builder.CreateFPTrunc(wide, type);
  if (type->isIntegerTy(1)) return builder.CreateTrunc(wide, type);
  const unsigned bits = type->getIntegerBitWidth();
  if (is_signed && name.ends_with("exclusive_min"))
    wide = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, wide,
                                         builder.getInt(llvm::APInt::getSignedMaxValue(bits).sext(32)));
  if (is_signed && name.ends_with("exclusive_max"))
    wide = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, wide,
                                         builder.getInt(llvm::APInt::getSignedMinValue(bits).sext(32)));
  return builder.CreateTrunc(wide, type);
}

Value* call_on_scalars(llvm::IRBuilder<>& builder, std::string_view name, llvm::ArrayRef<Value*> scalars,
                       bool is_signed, llvm::ArrayRef<Argument> others) {
  const auto arguments_as = [&](llvm::Type* type) {
    std::vector<Argument> arguments;
    for (Value* scalar : scalars)
      arguments.push_back(number_argument(
          type->isIntegerTy() ? builder.CreateIntCast(scalar, type, is_signed) : builder.CreateFPExt(scalar, type),
          is_signed));
    llvm::append_range(arguments, others);
    return arguments;
  };
  llvm::Type* type = scalars[0]->getType();
  if (type->getScalarSizeInBits() >= 32 || (!type->isIntegerTy(1) && has_builtin(name, arguments_as(type))))
    return call_builtin(builder, name, type, arguments_as(type));
  llvm::Type* wide = type->isIntegerTy() ? builder.getInt32Ty() : builder.getFloatTy();
  return narrow_again(builder, name, call_builtin(builder, name, wide, arguments_as(wide)), type, is_signed);
}

const char* operation_name(spv::GroupOperation operation) {
  switch (operation) {
    case spv::GroupOperation::Reduce: return "reduce";
    case spv::GroupOperation::InclusiveScan: return "scan_inclusive";
    case spv::GroupOperation::ExclusiveScan: return "scan_exclusive";
    default: refuse("the group operation {} is not supported", static_cast<Word>(operation));
  }
}

struct Collective {
  Op uniform;
  Op non_uniform;
  const char* name;
  bool is_signed = true;
};

// The logical ones are the bitwise ones on Booleans.
constexpr auto collectives = std::to_array<Collective>({
    {Op::OpGroupIAdd, Op::OpGroupNonUniformIAdd, "add"},
    {Op::OpGroupFAdd, Op::OpGroupNonUniformFAdd, "add"},
    {Op::OpGroupIMulKHR, Op::OpGroupNonUniformIMul, "mul"},
    {Op::OpGroupFMulKHR, Op::OpGroupNonUniformFMul, "mul"},
    {Op::OpGroupSMin, Op::OpGroupNonUniformSMin, "min"},
    {Op::OpGroupUMin, Op::OpGroupNonUniformUMin, "min", false},
    {Op::OpGroupFMin, Op::OpGroupNonUniformFMin, "min"},
    {Op::OpGroupSMax, Op::OpGroupNonUniformSMax, "max"},
    {Op::OpGroupUMax, Op::OpGroupNonUniformUMax, "max", false},
    {Op::OpGroupFMax, Op::OpGroupNonUniformFMax, "max"},
    {Op::OpGroupBitwiseAndKHR, Op::OpGroupNonUniformBitwiseAnd, "and"},
    {Op::OpGroupBitwiseOrKHR, Op::OpGroupNonUniformBitwiseOr, "or"},
    {Op::OpGroupBitwiseXorKHR, Op::OpGroupNonUniformBitwiseXor, "xor"},
    {Op::OpGroupLogicalAndKHR, Op::OpGroupNonUniformLogicalAnd, "and"},
    {Op::OpGroupLogicalOrKHR, Op::OpGroupNonUniformLogicalOr, "or"},
    {Op::OpGroupLogicalXorKHR, Op::OpGroupNonUniformLogicalXor, "xor"},
});

Value* combine(const Operation& op, const Collective& collective) {
  const auto operation = op.as<spv::GroupOperation>(1);
  const std::string prefix = group_prefix(op) + (op.opcode == collective.uniform ? "" : "non_uniform_");
  if (operation == spv::GroupOperation::ClusteredReduce)
    return call_on_components(op, fmt::format("{}clustered_reduce_{}", group_prefix(op), collective.name), op.value(2),
                              collective.is_signed, unsigned_argument(op.integer(3, 32)));
  return call_on_components(op, fmt::format("{}{}_{}", prefix, operation_name(operation), collective.name), op.value(2),
                            collective.is_signed);
}

Value* broadcast(const Operation& op) {
  llvm::Type* id_type = op.builder.getIntNTy(op.constant<spv::Scope>(0) == spv::Scope::Workgroup ? 64 : 32);
  Value* id = op.integers(2);
  llvm::SmallVector<Argument> place;
  for (unsigned i = 0; i < components_in(id->getType()); ++i)
    place.push_back(unsigned_argument(op.builder.CreateZExtOrTrunc(op.component(id, i), id_type)));
  return call_on_components(op, group_prefix(op) + "broadcast", op.value(1), true, place);
}

// Clang may give a pointer to the whole array, or on one side a pointer to bytes.
llvm::Type* copied_element(const Operation& op) {
  const auto innermost = [&](std::size_t index) {
    const Type* type = &op.definitions.pointee(*op.operand(index).type);
    while (type->kind == Op::OpTypeArray) type = type->element;
    return type->ir;
  };
  return innermost(1)->isIntegerTy(8) ? innermost(2) : innermost(1);
}

Value* start_copy(const Operation& op) {
  require(op.constant<spv::Scope>(0) == spv::Scope::Workgroup, "only a work-group can copy");
  llvm::Type* element = copied_element(op);
  llvm::Type* bits = element->getWithNewType(op.builder.getIntNTy(std::max(element->getScalarSizeInBits(), 1U)));
  return call_builtin(
      op.builder, "async_work_group_strided_copy", op.builder.getInt64Ty(),
      {pointer_argument(op.pointer(1), bits, true, Pointee::writable),
       pointer_argument(op.pointer(2), bits, true, Pointee::constant), unsigned_argument(op.integer(3, 64)),
       unsigned_argument(op.integer(4, 64)), named_argument(op.value(5, op.builder.getInt64Ty()), "ocl_event")});
}

Value* wait_for_copies(const Operation& op) {
  Value* events = op.builder.CreatePointerBitCastOrAddrSpaceCast(op.pointer(2), op.builder.getPtrTy(generic_space));
  return call_builtin(op.builder, "wait_group_events", op.builder.getVoidTy(),
                      {signed_argument(op.integer(1, 32)), {events, {"P", "U3AS4", "9ocl_event"}}});
}

}  // namespace

Value* call_on_components(const Operation& op, std::string_view name, llvm::ArrayRef<Value*> values, bool is_signed,
                          llvm::ArrayRef<Argument> others) {
  const llvm::Type* type = values[0]->getType();
  require(type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy(), "it takes only numbers and Booleans");
  return op.make_vector(components_in(type), [&](unsigned i) {
    llvm::SmallVector<Value*, 2> scalars;
    for (Value* value : values) scalars.push_back(op.component(value, i));
    return call_on_scalars(op.builder, name, scalars, is_signed, others);
  });
}

Value* call_vote(const Operation& op, std::string_view name) {
  Value* predicate = op.builder.CreateZExt(op.value(1, Op::OpTypeBool), op.builder.getInt32Ty());
  return op.builder.CreateIsNotNull(call_builtin(op.builder, name, predicate->getType(), signed_argument(predicate)));
}

void add_groups(Translators& table) {
  for (const Collective& collective : collectives)
    for (const Op opcode : {collective.uniform, collective.non_uniform})
      table[opcode] = [&](const Operation& op) { return combine(op, collective); };
  table[Op::OpGroupAll] = [](const Operation& op) { return call_vote(op, group_prefix(op) + "all"); };
  table[Op::OpGroupAny] = [](const Operation& op) { return call_vote(op, group_prefix(op) + "any"); };
  table[Op::OpGroupBroadcast] = broadcast;
  table[Op::OpGroupAsyncCopy] = start_copy;
  table[Op::OpGroupWaitEvents] = wait_for_copies;
}

}  // namespace heddle::compiler::spirv
