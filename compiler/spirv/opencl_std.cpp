// OpenCL.std, the extended instructions that are OpenCL C's built-in functions.
#include <spirv/unified1/OpenCL.std.h>

#include "compiler/ir/address_space.h"
#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/conversions.h"
#include "compiler/spirv/names.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;
namespace ext = OpenCLLIB;

// In this file, an Operation's operands are those after the set and the instruction's number.

// The library's overload decides whether the operands suit each other.
Value* call_like_named(const Operation& op, Word number, llvm::Type* result, llvm::ArrayRef<Argument> arguments) {
  const std::string full_name = opencl_std_name(number);
  llvm::StringRef name = full_name;
  if (name.starts_with("s_") || name.starts_with("u_")) name = name.drop_front(2);
  name.consume_back("_common");
  // OpenCL C has those only for floats.
  if (name.starts_with("native_") && !has_builtin(name, arguments)) name.consume_front("native_");
  return call_builtin(op.builder, name == "fclamp" ? "clamp" : name, result, arguments);
}

// Of a function that takes only numbers.
llvm::Type* type_given(const Operation& op, Word number) {
  llvm::Type* first = op.numbers(0)->getType();
  llvm::Type* last = op.numbers(op.operands.size() - 1)->getType();
  const unsigned bits = first->getScalarSizeInBits();
  switch (number) {
    case ext::Ilogb: return first->getWithNewType(op.builder.getInt32Ty());
    case ext::Nan:
      return first->getWithNewType(bits == 16   ? op.builder.getHalfTy()
                                   : bits == 32 ? op.builder.getFloatTy()
                                                : op.builder.getDoubleTy());
    case ext::Distance:
    case ext::Length:
    case ext::Fast_distance:
    case ext::Fast_length: return first->getScalarType();
    case ext::S_Upsample:
    case ext::U_Upsample: return first->getWithNewType(op.builder.getIntNTy(2 * bits));
    case ext::Step:
    case ext::Smoothstep: return last;
    case ext::Shuffle:
    case ext::Shuffle2: return last->getWithNewType(first->getScalarType());
    default: return first;
  }
}

Value* call_on_numbers(const Operation& op, Word number) {
  require(op.operands.size() <= 3, "it has too many operands");
  const bool is_signed = !opencl_std_name(number).starts_with("u_") && number != ext::Nan;
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    const bool is_last = i + 1 == op.operands.size();
    const bool ends_unsigned = number == ext::S_Upsample || number == ext::Shuffle || number == ext::Shuffle2;
    arguments.push_back(number_argument(op.numbers(i), is_signed && !(is_last && ends_unsigned)));
  }
  return call_like_named(op, number, type_given(op, number), arguments);
}

// The last operand points to where the second result goes.
Value* call_with_second_result(const Operation& op, Word number, bool is_integer) {
  llvm::Type* type = op.reals(0)->getType();
  std::vector arguments{signed_argument(op.value(0))};
  if (number == ext::Remquo) arguments.push_back(signed_argument(op.value(1, type)));
  llvm::Type* second = is_integer ? type->getWithNewType(op.builder.getInt32Ty()) : type;
  arguments.push_back(pointer_argument(op.pointer(arguments.size()), second, true, Pointee::writable));
  return call_like_named(op, number, type, arguments);
}

std::string width_suffix(const llvm::Type* type) {
  return type->isVectorTy() ? std::to_string(components_in(type)) : "";
}

// `stem` is as "vload" or "vloada_half".
Value* load_numbers(const Operation& op, std::string_view stem) {
  llvm::Type* type = op.number_result();
  llvm::Type* stored = type->getScalarType();
  if (stem.ends_with("half")) {
    stored = op.builder.getHalfTy();
    type = type->getWithNewType(op.builder.getFloatTy());
    if (!type->isVectorTy()) stem = "vload_half";
  }
  return call_builtin(
      op.builder, fmt::format("{}{}", stem, width_suffix(type)), type,
      {unsigned_argument(op.integer(0, 64)), pointer_argument(op.pointer(1), stored, true, Pointee::constant)});
}

Value* store_numbers(const Operation& op, std::string_view stem, bool has_rounding = false) {
  Value* data = op.numbers(0);
  llvm::Type* stored = data->getType()->getScalarType();
  if (stem.ends_with("half")) {
    stored = op.builder.getHalfTy();
    if (!data->getType()->isVectorTy()) stem = "vstore_half";
  }
  const char* rounding = has_rounding ? rounding_suffix(op.as<spv::FPRoundingMode>(3)) : "";
  return call_builtin(op.builder, fmt::format("{}{}{}", stem, width_suffix(data->getType()), rounding),
                      op.builder.getVoidTy(),
                      {signed_argument(data), unsigned_argument(op.integer(1, 64)),
                       pointer_argument(op.pointer(2), stored, true, Pointee::writable)});
}

// Only strings in constant memory can be printed, and DPC++ has its literals in global memory.
Value* printable(const Operation& op, Value* argument) {
  if (!argument->getType()->isPointerTy()) return argument;
  auto* string = llvm::dyn_cast<llvm::GlobalVariable>(argument->stripPointerCasts());
  if (!string || !string->isConstant() || !string->hasInitializer()) return argument;
  if (string->getAddressSpace() == constant_space) return string;
  op.definitions.spend(op.definitions.module().getDataLayout().getTypeAllocSize(string->getValueType()) / 8);
  return new llvm::GlobalVariable(op.definitions.module(), string->getValueType(), /*isConstant=*/true,
                                  llvm::GlobalValue::InternalLinkage, string->getInitializer(), "printed.string",
                                  nullptr, llvm::GlobalValue::NotThreadLocal, constant_space);
}

Value* print(const Operation& op) {
  llvm::Type* format_type = op.builder.getPtrTy(constant_space);
  std::vector<Value*> arguments{printable(op, op.pointer(0))};
  require(arguments[0]->getType() == format_type, "the format is not a constant");
  for (std::size_t i = 1; i < op.operands.size(); ++i) {
    arguments.push_back(printable(op, op.value(i)));
    op.definitions.spend(components_in(arguments.back()->getType()));
  }
  return call_function(op.builder,
                       library_function(op.definitions.module(), "printf",
                                        llvm::FunctionType::get(op.builder.getInt32Ty(), format_type, true)),
                       arguments);
}

Value* call_extended(const Operation& op, Word number) {
  switch (number) {
    case ext::Fract:
    case ext::Modf:
    case ext::Sincos: return call_with_second_result(op, number, false);
    case ext::Frexp:
    case ext::Lgamma_r:
    case ext::Remquo: return call_with_second_result(op, number, true);
    case ext::Vloadn: return load_numbers(op, "vload");
    case ext::Vload_half:
    case ext::Vload_halfn: return load_numbers(op, "vload_half");
    case ext::Vloada_halfn: return load_numbers(op, "vloada_half");
    case ext::Vstoren: return store_numbers(op, "vstore");
    case ext::Vstore_half:
    case ext::Vstore_halfn: return store_numbers(op, "vstore_half");
    case ext::Vstore_half_r:
    case ext::Vstore_halfn_r: return store_numbers(op, "vstore_half", true);
    case ext::Vstorea_halfn: return store_numbers(op, "vstorea_half");
    case ext::Vstorea_halfn_r: return store_numbers(op, "vstorea_half", true);
    case ext::Printf: return print(op);
    case ext::Prefetch: return nullptr;
    default: return call_on_numbers(op, number);
  }
}

}  // namespace

void add_opencl_std(Translators& table) {
  table[Op::OpExtInst] = [](const Operation& op) {
    require(op.definitions.outline().opencl_std_sets.contains(op.id(0)), "{} is not an instruction set", op.id(0));
    const Word number = op.word(1);
    Operation extended = op;
    extended.operands = op.operands.subspan(2);
    return call_extended(extended, number);
  };
}

}  // namespace heddle::compiler::spirv
