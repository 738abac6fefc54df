// Reading, writing and asking about images.
#include <climits>

#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

// CLK_R and CLK_SNORM_INT8. SPIR-V has the same lists, but counts from 0.
constexpr Word first_channel_order = 0x10B0;
constexpr Word first_channel_type = 0x10D0;

struct Image {
  ImageKind kind;
  Argument argument;
};

// The first operand, which may have a sampler with it.
Image image_of(const Operation& op) {
  const Type* type = op.operand(0).type;
  Value* handle = op.value(0);
  if (type->kind == Op::OpTypeSampledImage) {
    type = type->element;
    handle = op.builder.CreateExtractValue(handle, 0);
  }
  require(type->kind == Op::OpTypeImage, "{} is not an image", op.id(0));
  const char* access = std::array{"ro", "wo", "rw"}.at(static_cast<Word>(type->image.access));
  return {type->image, named_argument(handle, fmt::format("ocl_{}_{}", type->image.name(), access))};
}

// OpenCL C has four components where three are used.
Argument coordinate_of(const Operation& op, const ImageKind& image) {
  Value* given = op.numbers(1);
  const unsigned used = image.dimensions + image.is_array;
  require(components_in(given->getType()) >= used, "the coordinate needs {} components", used);
  const unsigned wanted = used == 3 ? 4 : used;
  if (components_in(given->getType()) == wanted) return signed_argument(given);
  return signed_argument(op.make_vector(wanted, [&](unsigned i) { return op.component(given, i < used ? i : 0); }));
}

// The integers of a signed and of an unsigned image are read alike.
Value* read_pixel(const Operation& op, bool is_sampled) {
  const Image image = image_of(op);
  std::vector arguments{image.argument};
  if (is_sampled)
    arguments.push_back(
        named_argument(op.builder.CreateExtractValue(op.value(0, Op::OpTypeSampledImage), 1), "ocl_sampler"));
  arguments.push_back(coordinate_of(op, image.kind));
  llvm::Type* wanted = op.number_result();
  require(components_in(wanted) <= 4, "a pixel has four components");
  const bool is_real = wanted->isFPOrFPVectorTy();
  llvm::Type* channel = is_real ? op.builder.getFloatTy() : op.builder.getInt32Ty();
  Value* pixel = call_builtin(op.builder, is_real ? "read_imagef" : "read_imagei",
                              vector_of(channel, image.kind.is_depth ? 1 : 4), arguments);
  if (components_in(pixel->getType()) != components_in(wanted))
    pixel = op.make_vector(components_in(wanted), [&](unsigned i) { return op.component(pixel, i); });
  return is_real ? op.builder.CreateFPCast(pixel, wanted) : pixel;
}

Value* ask_image(const Operation& op, const char* name, unsigned bits = 32) {
  return call_builtin(op.builder, name, op.builder.getIntNTy(bits), image_of(op).argument);
}

// With no word on their sign, integers have that of the image's format. This brings those for a narrow unsigned image
// into the range where write_imagei saturates them as write_imageui would.
Value* as_signed_pixel(const Operation& op, Value* pixel) {
  Value* format = ask_image(op, "get_image_channel_data_type");
  const auto is = [&](spv::ImageChannelDataType type) {
    return op.builder.CreateICmpEQ(format, op.builder.getInt32(first_channel_type + static_cast<Word>(type)));
  };
  Value* has_bytes = is(spv::ImageChannelDataType::UnsignedInt8);
  Value* is_narrow = op.builder.CreateOr(has_bytes, is(spv::ImageChannelDataType::UnsignedInt16));
  Value* limit = op.builder.CreateSelect(is_narrow, op.builder.getInt32(INT_MAX), op.builder.getInt32(UINT_MAX));
  return op.builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, pixel, op.splat(limit, pixel->getType()));
}

Value* write_pixel(const Operation& op) {
  const Image image = image_of(op);
  Value* pixel = op.numbers(2);
  const Word operands = op.operands.size() > 3 ? op.word(3) : 0;
  const bool is_unsigned = has_bit(operands, spv::ImageOperandsMask::ZeroExtend);
  const char* name = is_unsigned ? "write_imageui" : "write_imagei";
  if (pixel->getType()->isFPOrFPVectorTy()) {
    name = "write_imagef";
    pixel = op.builder.CreateFPCast(pixel, pixel->getType()->getWithNewType(op.builder.getFloatTy()));
  } else if (!is_unsigned && !has_bit(operands, spv::ImageOperandsMask::SignExtend)) {
    require(pixel->getType()->isIntOrIntVectorTy(32), "a pixel's integers have 32 bits");
    pixel = as_signed_pixel(op, pixel);
  }
  return call_builtin(op.builder, name, op.builder.getVoidTy(),
                      {image.argument, coordinate_of(op, image.kind), number_argument(pixel, !is_unsigned)});
}

Value* image_size(const Operation& op) {
  const ImageKind image = image_of(op).kind;
  llvm::Type* scalar = op.integer_result()->getScalarType();
  return op.make_vector(components_in(op.result_type()), [&](unsigned i) {
    Value* size = op.builder.getInt32(0);
    if (i < image.dimensions)
      size = ask_image(op, std::array{"get_image_width", "get_image_height", "get_image_depth"}.at(i));
    else if (i == image.dimensions && image.is_array)
      size = ask_image(op, "get_image_array_size", 64);
    return op.builder.CreateZExtOrTrunc(size, scalar);
  });
}

Translator format_query(const char* name, Word first) {
  return [=](const Operation& op) { return op.builder.CreateSub(ask_image(op, name), op.builder.getInt32(first)); };
}

Value* join_sampler(const Operation& op) {
  Value* image = op.value(0, Op::OpTypeImage);
  Value* sampler = op.value(1, Op::OpTypeSampler);
  Value* pair = llvm::Constant::getNullValue(llvm::StructType::get(image->getType(), sampler->getType()));
  return op.builder.CreateInsertValue(op.builder.CreateInsertValue(pair, image, 0), sampler, 1);
}

}  // namespace

void add_images(Translators& table) {
  table[Op::OpSampledImage] = join_sampler;
  table[Op::OpImage] = [](const Operation& op) { return image_of(op).argument.value; };
  table[Op::OpImageSampleExplicitLod] = [](const Operation& op) { return read_pixel(op, true); };
  table[Op::OpImageRead] = [](const Operation& op) { return read_pixel(op, false); };
  table[Op::OpImageWrite] = write_pixel;
  table[Op::OpImageQuerySize] = image_size;
  table[Op::OpImageQuerySizeLod] = image_size;
  table[Op::OpImageQueryOrder] = format_query("get_image_channel_order", first_channel_order);
  table[Op::OpImageQueryFormat] = format_query("get_image_channel_data_type", first_channel_type);
}

}  // namespace heddle::compiler::spirv
