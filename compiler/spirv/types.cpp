#include "compiler/spirv/types.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DerivedTypes.h>
#include <llvm/Support/MathExtras.h>

#include "compiler/frontend/limits.h"
#include "compiler/ir/address_space.h"
#include "compiler/spirv/definitions.h"
#include "compiler/spirv/limits.h"

namespace heddle::compiler::spirv {
namespace {

llvm::Type* real_type(llvm::LLVMContext& context, const Instruction& declaration) {
  require(declaration.operands.size() <= 1, "only IEEE 754's encodings are supported");
  switch (declaration.word(0)) {
    case 16: return llvm::Type::getHalfTy(context);
    case 32: return llvm::Type::getFloatTy(context);
    case 64: return llvm::Type::getDoubleTy(context);
    default: refuse("floating-point numbers of {} bits are not supported", declaration.word(0));
  }
}

void fill_vector(Type& type, const Instruction& declaration, const Definitions& definitions) {
  type.element = &definitions.type(declaration.id(0));
  require(llvm::is_contained({Op::OpTypeBool, Op::OpTypeInt, Op::OpTypeFloat}, type.element->kind),
          "a vector holds only numbers or Booleans");
  const Word count = declaration.word(1);
  require(count >= 2 && count <= most_vector_components, "a vector has from 2 to {} components, not {}",
          most_vector_components, count);
  type.ir = llvm::FixedVectorType::get(type.element->ir, count);
}

void fill_array(Type& type, const Instruction& declaration, const Definitions& definitions) {
  const Type& element = definitions.data_type(declaration.id(0));
  const std::uint64_t length = definitions.number(declaration.id(1));
  require(llvm::SaturatingMultiply<std::uint64_t>(length, std::max<std::uint64_t>(definitions.bytes_in(element), 1)) <=
              most_type_bytes,
          "an array of {} elements is too large", length);
  type.element = &element;
  type.ir = llvm::ArrayType::get(element.ir, length);
  type.scalars = llvm::SaturatingMultiply<std::uint64_t>(std::max<std::uint64_t>(length, 1), element.scalars);
  type.nested_members = element.nested_members + 1;
  type.depth = element.depth + 1;
  type.holds_packed_struct = element.holds_packed_struct;
}

void fill_struct(Type& type, const Instruction& declaration, const Definitions& definitions) {
  std::vector<llvm::Type*> members;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < declaration.operands.size(); ++i) {
    const Type& member = definitions.data_type(declaration.id(i));
    type.members.push_back(&member);
    members.push_back(member.ir);
    bytes += definitions.bytes_in(member);
    type.scalars = llvm::SaturatingAdd(type.scalars, member.scalars);
    type.nested_members += member.nested_members;
    type.depth = std::max(type.depth, member.depth + 1);
    type.holds_packed_struct |= member.holds_packed_struct;
  }
  require(bytes <= most_type_bytes, "a struct of {} bytes is too large", bytes);
  const bool is_packed = definitions.outline().decorations_of(type.id).is_packed;
  type.holds_packed_struct |= is_packed;
  type.ir = llvm::StructType::get(definitions.context(), members, is_packed);
}

void fill_function(Type& type, const Instruction& declaration, const Definitions& definitions) {
  const Type& result = definitions.type(declaration.id(0));
  require(result.is_data() || result.kind == Op::OpTypeVoid, "a function cannot return a {}", result.id);
  require(declaration.operands.size() <= most_parameters + 1, "the limit is {} parameters", most_parameters);
  type.members = {&result};
  std::vector<llvm::Type*> parameters;
  for (std::size_t i = 1; i < declaration.operands.size(); ++i)
    parameters.push_back(type.members.emplace_back(&definitions.data_type(declaration.id(i)))->ir);
  type.ir = llvm::FunctionType::get(result.ir, parameters, false);
}

ImageKind image_kind(const Instruction& declaration) {
  const auto shape = declaration.as<spv::Dim>(1);
  ImageKind image{.dimensions = shape == spv::Dim::Buffer ? 1 : declaration.word(1) + 1,
                  .is_array = declaration.word(3) == 1,
                  .is_buffer = shape == spv::Dim::Buffer,
                  .is_depth = declaration.word(2) == 1};
  if (declaration.operands.size() > 7) image.access = declaration.as<spv::AccessQualifier>(7);
  require((shape <= spv::Dim::Dim3D || image.is_buffer) && !(image.is_array && shape > spv::Dim::Dim2D) &&
              !(image.is_depth && image.dimensions != 2) && declaration.word(4) == 0 &&
              image.access <= spv::AccessQualifier::ReadWrite,
          "OpenCL has no such image");
  return image;
}

// Returns false if the instruction declares no type.
bool fill(Type& type, const Instruction& declaration, const Definitions& definitions) {
  llvm::LLVMContext& context = definitions.context();
  switch (declaration.opcode) {
    case Op::OpTypeVoid: type.ir = llvm::Type::getVoidTy(context); break;
    case Op::OpTypeBool: type.ir = llvm::Type::getInt1Ty(context); break;
    case Op::OpTypeInt:
      require(declaration.word(0) >= 2 && declaration.word(0) <= 64, "integers of {} bits are not supported",
              declaration.word(0));
      type.ir = llvm::IntegerType::get(context, declaration.word(0));
      break;
    case Op::OpTypeFloat: type.ir = real_type(context, declaration); break;
    case Op::OpTypeVector: fill_vector(type, declaration, definitions); break;
    case Op::OpTypeArray: fill_array(type, declaration, definitions); break;
    case Op::OpTypeStruct: fill_struct(type, declaration, definitions); break;
    case Op::OpTypeFunction: fill_function(type, declaration, definitions); break;
    case Op::OpTypeOpaque: type.ir = llvm::StructType::get(context); break;
    case Op::OpTypeSampler: type.ir = llvm::Type::getInt32Ty(context); break;
    case Op::OpTypeEvent: type.ir = llvm::Type::getInt64Ty(context); break;
    case Op::OpTypeImage:
      type.image = image_kind(declaration);
      type.ir = llvm::PointerType::get(context, private_space);
      break;
    case Op::OpTypeSampledImage:
      type.element = &definitions.type(declaration.id(0));
      require(type.element->kind == Op::OpTypeImage, "{} is not a type of image", type.element->id);
      type.ir = llvm::StructType::get(type.element->ir, llvm::Type::getInt32Ty(context));
      break;
    case Op::OpTypePointer:
      type.element = &definitions.type(declaration.id(1));
      type.ir = llvm::PointerType::get(context, address_space_of(declaration.as<spv::StorageClass>(0)));
      break;
    case Op::OpTypeForwardPointer:
      type.id = declaration.id(0);
      type.kind = Op::OpTypePointer;
      type.ir = llvm::PointerType::get(context, address_space_of(declaration.as<spv::StorageClass>(1)));
      break;
    default: return false;
  }
  return true;
}

}  // namespace

std::string ImageKind::name() const {
  return fmt::format("image{}d{}{}{}", dimensions, is_buffer ? "_buffer" : "", is_array ? "_array" : "",
                     is_depth ? "_depth" : "");
}

bool declare_type(const Instruction& declaration, Definitions& definitions) {
  Type type{.id = declaration.result, .kind = declaration.opcode};
  if (!fill(type, declaration, definitions)) return false;
  require(type.depth <= most_type_depth, "types may nest {} deep", most_type_depth);
  require(type.nested_members <= most_members_in_a_struct,
          "a struct may have {} members, with those of the structs within it", most_members_in_a_struct);
  definitions.add(std::move(type));
  return true;
}

unsigned address_space_of(spv::StorageClass storage) {
  switch (storage) {
    case spv::StorageClass::Function:
    case spv::StorageClass::Private:
    case spv::StorageClass::Input: return private_space;
    case spv::StorageClass::CrossWorkgroup:
    case spv::StorageClass::DeviceOnlyINTEL:
    case spv::StorageClass::HostOnlyINTEL: return global_space;
    case spv::StorageClass::UniformConstant: return constant_space;
    case spv::StorageClass::Workgroup: return local_space;
    case spv::StorageClass::Generic: return generic_space;
    default: refuse("the storage class {} is not supported", static_cast<Word>(storage));
  }
}

unsigned components_in(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

llvm::Type* vector_of(llvm::Type* scalar, unsigned components) {
  return components == 1 ? scalar : llvm::FixedVectorType::get(scalar, components);
}

std::string opencl_name(const llvm::Type* type, bool is_signed) {
  const unsigned bits = type->getScalarSizeInBits();
  if (!llvm::is_contained({8U, 16U, 32U, 64U}, bits)) return "";
  const unsigned size_index = llvm::Log2_32(bits / 8);
  const bool is_real = type->isFPOrFPVectorTy();
  return fmt::format("{}{}{}", is_real || is_signed ? "" : "u",
                     is_real ? std::array{"", "half", "float", "double"}.at(size_index)
                             : std::array{"char", "short", "int", "long"}.at(size_index),
                     type->isVectorTy() ? std::to_string(components_in(type)) : "");
}

}  // namespace heddle::compiler::spirv
