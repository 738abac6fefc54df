// Conversions of numbers and of pointers.
#include "compiler/spirv/conversions.h"

#include "compiler/ir/address_space.h"
#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

enum class Numbers { real, signed_integer, unsigned_integer };

Value* convert_plainly(llvm::IRBuilder<>& builder, Value* value, llvm::Type* type, Numbers from, Numbers to) {
  // As Clang does for us: a constant out of range would be lost before harden() sees it.
  if (from == Numbers::real && to != Numbers::real)
    return builder.CreateIntrinsic(
        type, to == Numbers::signed_integer ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat, {value});
  return builder.CreateCast(
      llvm::CastInst::getCastOpcode(value, from == Numbers::signed_integer, type, to == Numbers::signed_integer), value,
      type);
}

Translator conversion(Numbers from, Numbers to, bool always_saturates = false) {
  return [=](const Operation& op) {
    Value* value = from == Numbers::real ? op.reals(0) : op.integers(0);
    llvm::Type* type = to == Numbers::real ? op.real_result() : op.integer_result();
    require_same_shape(value->getType(), type);
    const Decorations& decorations = op.decorations();
    const bool saturates = (always_saturates || decorations.saturates) && to != Numbers::real;
    const bool rounds = decorations.rounding && (from == Numbers::real || to == Numbers::real);
    if (!saturates && !rounds) return convert_plainly(op.builder, value, type, from, to);
    const std::string name = fmt::format("convert_{}{}{}", opencl_name(type, to == Numbers::signed_integer),
                                         saturates ? "_sat" : "", rounds ? rounding_suffix(*decorations.rounding) : "");
    return call_builtin(op.builder, name, type, number_argument(value, from == Numbers::signed_integer));
  };
}

Value* cast_pointer(const Operation& op) {
  return op.builder.CreatePointerBitCastOrAddrSpaceCast(op.pointer(0), op.pointer_result());
}

Value* cast_checked_pointer(const Operation& op) {
  const unsigned space = op.pointer_result()->getPointerAddressSpace();
  require(space == global_space || space == local_space || space == private_space,
          "a generic pointer cannot be cast to that storage class");
  const char* name = space == global_space ? "__to_global" : space == local_space ? "__to_local" : "__to_private";
  return call_unmangled(op.builder, name, op.result_type(), op.value(0, op.builder.getPtrTy(generic_space)));
}

Value* memory_semantics_of_pointer(const Operation& op) {
  Value* local = call_unmangled(op.builder, "__to_local", op.builder.getPtrTy(local_space),
                                op.value(0, op.builder.getPtrTy(generic_space)));
  return op.builder.CreateSelect(op.builder.CreateIsNull(local),
                                 op.builder.getInt32(static_cast<Word>(spv::MemorySemanticsMask::CrossWorkgroupMemory)),
                                 op.builder.getInt32(static_cast<Word>(spv::MemorySemanticsMask::WorkgroupMemory)));
}

Value* reinterpret(const Operation& op) {
  const bool is_from_pointer = op.operand(0).type->kind == Op::OpTypePointer;
  const bool is_to_pointer = op.definitions.type(op.type).kind == Op::OpTypePointer;
  if (is_from_pointer && is_to_pointer) return cast_pointer(op);
  Value* value = op.value(0);
  if (value->getType() == op.result_type()) return value;
  llvm::Type* address = op.builder.getInt64Ty();
  if (is_from_pointer) value = op.builder.CreatePtrToInt(value, address);
  llvm::Type* bits = is_to_pointer ? address : op.result_type();
  require(!bits->isPointerTy() && llvm::CastInst::isBitCastable(value->getType(), bits),
          "the operand and the result are not numbers or pointers of one size");
  value = op.builder.CreateBitCast(value, bits);
  return is_to_pointer ? op.builder.CreateIntToPtr(value, op.result_type()) : value;
}

Value* pointer_to_integer(const Operation& op) {
  require(!op.integer_result()->isVectorTy(), "the result is not a scalar");
  return op.builder.CreatePtrToInt(op.pointer(0), op.result_type());
}

}  // namespace

void add_conversions(Translators& table) {
  using enum Numbers;
  table[Op::OpConvertFToU] = conversion(real, unsigned_integer);
  table[Op::OpConvertFToS] = conversion(real, signed_integer);
  table[Op::OpConvertSToF] = conversion(signed_integer, real);
  table[Op::OpConvertUToF] = conversion(unsigned_integer, real);
  table[Op::OpUConvert] = conversion(unsigned_integer, unsigned_integer);
  table[Op::OpSConvert] = conversion(signed_integer, signed_integer);
  table[Op::OpFConvert] = conversion(real, real);
  table[Op::OpSatConvertSToU] = conversion(signed_integer, unsigned_integer, true);
  table[Op::OpSatConvertUToS] = conversion(unsigned_integer, signed_integer, true);
  table[Op::OpBitcast] = reinterpret;
  table[Op::OpConvertPtrToU] = pointer_to_integer;
  table[Op::OpConvertUToPtr] = [](const Operation& op) {
    return op.builder.CreateIntToPtr(op.integer(0, 64), op.pointer_result());
  };
  for (const Op opcode : {Op::OpPtrCastToGeneric, Op::OpGenericCastToPtr, Op::OpPtrCastToCrossWorkgroupINTEL,
                          Op::OpCrossWorkgroupCastToPtrINTEL})
    table[opcode] = cast_pointer;
  table[Op::OpGenericCastToPtrExplicit] = cast_checked_pointer;
  table[Op::OpGenericPtrMemSemantics] = memory_semantics_of_pointer;
}

}  // namespace heddle::compiler::spirv
