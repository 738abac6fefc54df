// Reading, sampling and writing images in kernels, against the specification's formulae.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

// For red, green, blue and alpha: which channel in memory gives it, or 'z' for zero or 'o' for one.
const std::map<cl_channel_order, std::string_view> swizzles{
    {CL_R, "0zzo"},    {CL_A, "zzz0"},    {CL_RG, "01zo"},   {CL_RA, "0zz1"},        {CL_RGBA, "0123"},
    {CL_BGRA, "2103"}, {CL_ARGB, "1230"}, {CL_ABGR, "3210"}, {CL_INTENSITY, "0000"}, {CL_LUMINANCE, "000o"}};

// Four channels as they are stored, and as a kernel sees them.
struct ChannelType {
  const char* suffix;
  size_t bytes;
  std::array<int64_t, 4> stored;
  std::array<float, 4> seen;
};

const std::map<cl_channel_type, ChannelType> channel_types{
    {CL_UNORM_INT8, {"f", 1, {255, 51, 0, 102}, {1, 0.2F, 0, 0.4F}}},
    {CL_UNORM_INT16, {"f", 2, {65535, 13107, 0, 26214}, {1, 0.2F, 0, 0.4F}}},
    {CL_SNORM_INT8, {"f", 1, {-127, 127, 0, 1}, {-1, 1, 0, 1.0F / 127}}},
    {CL_SNORM_INT16, {"f", 2, {-32767, 32767, 0, 1}, {-1, 1, 0, 1.0F / 32767}}},
    {CL_HALF_FLOAT, {"f", 2, {0xc000, 0x3800, 0x7bff, 0x3c00}, {-2, 0.5F, 65504, 1}}},
    {CL_FLOAT, {"f", 4, {0xc0000000, 0x3f000000, 0x47000000, 0x3f800000}, {-2, 0.5F, 32768, 1}}},
    {CL_SIGNED_INT8, {"i", 1, {-128, 127, -1, 2}, {-128, 127, -1, 2}}},
    {CL_SIGNED_INT16, {"i", 2, {-32768, 32767, -1, 2}, {-32768, 32767, -1, 2}}},
    {CL_SIGNED_INT32, {"i", 4, {-100000, 100000, -1, 2}, {-100000, 100000, -1, 2}}},
    {CL_UNSIGNED_INT8, {"ui", 1, {255, 128, 1, 2}, {255, 128, 1, 2}}},
    {CL_UNSIGNED_INT16, {"ui", 2, {65535, 32768, 1, 2}, {65535, 32768, 1, 2}}},
    {CL_UNSIGNED_INT32, {"ui", 4, {0x80000000, 100000, 1, 2}, {0x1p31F, 100000, 1, 2}}}};

// Reads pixel 1 and the border, and writes pixel 1 of another image.
constexpr const char* copy_source = R"(
    #define COPY(s) kernel void copy_##s(read_only image2d_t in, write_only image2d_t copy, global float4* out) { \
      const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE; \
      out[0] = convert_float4(read_image##s(in, (int2)(1, 0))); \
      out[1] = convert_float4(read_image##s(in, border, (int2)(-1, 0))); \
      write_image##s(copy, (int2)(1, 0), read_image##s(in, (int2)(1, 0))); }
    COPY(f) COPY(i) COPY(ui))";

// The pixels along one axis that a coordinate blends, with their weights.
std::vector<std::pair<int, float>> taps(float s, int size, cl_addressing_mode addressing, cl_filter_mode filter) {
  if (addressing == CL_ADDRESS_REPEAT) s -= std::floor(s);
  if (addressing == CL_ADDRESS_MIRRORED_REPEAT) s = std::abs(s - 2 * std::rint(s / 2));
  const auto address = [&](int i) {
    return addressing == CL_ADDRESS_CLAMP    ? i
           : addressing == CL_ADDRESS_REPEAT ? (i + size) % size
                                             : std::clamp(i, 0, size - 1);
  };
  const float u = s * static_cast<float>(size) - (filter == CL_FILTER_LINEAR ? 0.5F : 0);
  const auto i = static_cast<int>(std::floor(u));
  if (filter == CL_FILTER_NEAREST) return {{address(i), 1}};
  return {{address(i), 1 - (u - std::floor(u))}, {address(i + 1), u - std::floor(u)}};
}

class ImageFunctions : public Fixture {
 protected:
  void SetUp() override {
    if (!device_info<cl_bool>(CL_DEVICE_IMAGE_SUPPORT)) GTEST_SKIP() << "the device lacks images";
  }

  template <class T>
  Memory image(cl_image_format format, const cl_image_desc& shape, std::vector<T> pixels) const {
    return clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels.data(), Checked());
  }

  template <class T>
  std::vector<T> pixels_of(cl_mem image, std::array<size_t, 3> region, size_t count) const {
    std::vector<T> pixels(count);
    const std::array<size_t, 3> origin{};
    check(clEnqueueReadImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0, pixels.data(), 0, nullptr,
                             nullptr));
    return pixels;
  }

  std::vector<cl_image_format> formats(cl_mem_flags access) const {
    cl_uint count = 0;
    check(clGetSupportedImageFormats(context, access, CL_MEM_OBJECT_IMAGE2D, 0, nullptr, &count));
    std::vector<cl_image_format> list(count);
    check(clGetSupportedImageFormats(context, access, CL_MEM_OBJECT_IMAGE2D, count, list.data(), nullptr));
    return list;
  }

  static cl_image_desc row_of(size_t width) {
    return {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = 1};
  }

  void expect_format(cl_program program, cl_image_format format) const {
    SCOPED_TRACE(fmt::format("order {:#x}, type {:#x}", format.image_channel_order, format.image_channel_data_type));
    const std::string_view swizzle = swizzles.at(format.image_channel_order);
    const ChannelType& type = channel_types.at(format.image_channel_data_type);
    size_t channels = 0;
    std::vector<float> expected(8);
    for (size_t i = 0; i < 4; ++i) {
      const auto channel = static_cast<size_t>(swizzle[i] - '0');
      if (channel < 4) channels = std::max(channels, channel + 1);
      expected[4 + i] = swizzle[i] == 'o' ? 1 : 0;
      expected[i] = channel < 4 ? type.seen[channel] : expected[4 + i];
    }
    const std::vector<uint8_t> blank(3 * channels * type.bytes, 0x11);
    std::vector<uint8_t> bytes = blank;
    for (size_t c = 0; c < channels; ++c) std::memcpy(&bytes[(channels + c) * type.bytes], &type.stored[c], type.bytes);

    const Memory copy = image(format, row_of(3), blank), out = zeros<float>(8);
    run(kernel_of(program, std::string("copy_") + type.suffix), {1}, image(format, row_of(3), bytes), copy, out);
    EXPECT_THAT(read<float>(out), Pointwise(testing::FloatEq(), expected));
    EXPECT_EQ(pixels_of<uint8_t>(copy, {3, 1, 1}, bytes.size()), bytes);
  }
};

TEST_F(ImageFunctions, EveryPlainFormatIsReadAndWrittenAndHasItsBorder) {
  const Program program = build(copy_source);
  size_t checked = 0;
  for (const cl_image_format format : formats(CL_MEM_READ_WRITE)) {
    if (!swizzles.contains(format.image_channel_order) || !channel_types.contains(format.image_channel_data_type))
      continue;
    expect_format(program, format);
    ++checked;
  }
  EXPECT_GE(checked, 11);
}

TEST_F(ImageFunctions, PackedAndSrgbPixelsAreDecoded) {
  struct Case {
    cl_image_format format;
    std::vector<uint16_t> pixels;
    std::vector<float> seen;
  };
  const std::vector<Case> cases{
      {{CL_RGB, CL_UNORM_SHORT_565}, {0, 31 << 11 | 21 << 5 | 1}, {1, 1 / 3.0F, 1 / 31.0F, 1, 0, 0, 0, 1}},
      {{CL_RGB, CL_UNORM_SHORT_555}, {0, 31 << 10 | 2 << 5 | 1}, {1, 2 / 31.0F, 1 / 31.0F, 1, 0, 0, 0, 1}},
      {{CL_RGB, CL_UNORM_INT_101010}, {0, 0, 1 << 10 | 341, 1023 << 4}, {1, 1 / 1023.0F, 1 / 3.0F, 1, 0, 0, 0, 1}},
      {{CL_sRGBA, CL_UNORM_INT8}, {0, 0, 0x80ff, 0x330a}, {1, 0.2158605F, 0.0030353F, 0.2F, 0, 0, 0, 0}}};
  const Kernel copier = kernel_of(build(copy_source), "copy_f");
  for (const Case& c : cases) {
    const auto is_this = [&](const cl_image_format& other) {
      return std::memcmp(&other, &c.format, sizeof other) == 0;
    };
    if (std::ranges::none_of(formats(CL_MEM_READ_ONLY), is_this)) continue;
    const bool is_writable = std::ranges::any_of(formats(CL_MEM_WRITE_ONLY), is_this);
    std::vector<uint16_t> pixels = c.pixels;
    const cl_image_desc shape = row_of(2);
    const Memory in =
        clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &c.format, &shape, pixels.data(), Checked());
    const Memory copy =
        image(is_writable ? c.format : cl_image_format{CL_RGBA, CL_UNORM_INT8}, shape, std::vector<uint16_t>(4));
    const Memory out = zeros<float>(8);
    run(copier, {1}, in, copy, out);
    EXPECT_THAT(read<float>(out), Pointwise(FloatNear(1e-5F), c.seen)) << c.format.image_channel_data_type;
    if (is_writable) EXPECT_EQ(pixels_of<uint16_t>(copy, {2, 1, 1}, pixels.size()), pixels);
  }
}

TEST_F(ImageFunctions, WritesRoundAndSaturate) {
  const auto blank = [&](cl_channel_type type) { return image({CL_RGBA, type}, row_of(1), std::vector<int>(1)); };
  const Memory unorm = blank(CL_UNORM_INT8), sint = blank(CL_SIGNED_INT8), uint = blank(CL_UNSIGNED_INT8);
  run(kernel(R"(kernel void k(write_only image2d_t a, write_only image2d_t b, write_only image2d_t c) {
                  write_imagef(a, (int2)0, (float4)(-3, 7, NAN, 100.8f / 255));
                  write_imagei(b, (int2)0, (int4)(-300, 300, -5, 5));
                  write_imageui(c, (int2)0, (uint4)(256, 0x80000000, 255, 5));
                })"),
      {1}, unorm, sint, uint);
  EXPECT_THAT(pixels_of<uint8_t>(unorm, {1, 1, 1}, 4), ElementsAre(0, 255, 0, 101));
  EXPECT_THAT(pixels_of<int8_t>(sint, {1, 1, 1}, 4), ElementsAre(-128, 127, -5, 5));
  EXPECT_THAT(pixels_of<uint8_t>(uint, {1, 1, 1}, 4), ElementsAre(255, 255, 255, 5));
}

TEST_F(ImageFunctions, EverySamplerAddressesAndFiltersInThreeDimensions) {
  constexpr size_t count = 64;
  const auto pixels = tabulate<float>(5 * 4 * 3, [](size_t i) { return 1 + i * 7 % 11; });
  const Memory volume =
      image({CL_R, CL_FLOAT},
            {.image_type = CL_MEM_OBJECT_IMAGE3D, .image_width = 5, .image_height = 4, .image_depth = 3}, pixels);
  const auto at = tabulate<float>(
      4 * count, [](size_t i) { return (static_cast<double>(i * i * 29 % 97) - 30.37) / (i < 2 * count ? 60 : 14); });
  const Kernel sampling = kernel(R"(
      kernel void k(read_only image3d_t image, sampler_t sampler, global const float4* at, global float* out) {
        out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).x;
      })");
  for (const cl_addressing_mode addressing : std::to_array<cl_addressing_mode>(
           {CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT})) {
    for (const cl_filter_mode filter : std::to_array<cl_filter_mode>({CL_FILTER_NEAREST, CL_FILTER_LINEAR})) {
      const auto sample = [&](size_t i) {
        float sum = 0;
        for (const auto& [x, a] : taps(at[4 * i], 5, addressing, filter)) {
          for (const auto& [y, b] : taps(at[4 * i + 1], 4, addressing, filter)) {
            for (const auto& [z, c] : taps(at[4 * i + 2], 3, addressing, filter)) {
              const bool is_inside = x >= 0 && x < 5 && y >= 0 && y < 4 && z >= 0 && z < 3;
              const int index = (z * 4 + y) * 5 + x;
              if (is_inside) sum += a * b * c * pixels[static_cast<size_t>(index)];
            }
          }
        }
        return sum;
      };
      const Memory out = zeros<float>(count);
      run(sampling, {count}, volume, Sampler(clCreateSampler(context, CL_TRUE, addressing, filter, Checked())),
          buffer(at), out);
      EXPECT_THAT(read<float>(out), Pointwise(FloatNear(0.1F), tabulate<float>(count, sample)))
          << addressing << ' ' << filter;
    }
  }
}

TEST_F(ImageFunctions, ArraysPickTheNearestLayerAndFilterOnlyWithinIt) {
  SKIP_BY_WAY_OF_SPIRV("Clang gives SPIR-V's number for a channel's type");
  const auto pixels = tabulate<float>(12, [](size_t i) { return i; });
  const Memory rows = image(
      {CL_R, CL_FLOAT}, {.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 4, .image_array_size = 3}, pixels);
  const Memory planes = image(
      {CL_R, CL_FLOAT},
      {.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY, .image_width = 2, .image_height = 2, .image_array_size = 3}, pixels);
  const Memory out = zeros<float>(9);
  run(kernel(R"(constant sampler_t linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_FALSE;
                kernel void k(read_only image1d_array_t rows, read_only image2d_array_t planes, global float* out) {
                  out[0] = read_imagef(rows, linear, (float2)(1, 0.6f)).x;
                  out[1] = read_imagef(rows, linear, (float2)(4, 9)).x;
                  out[2] = read_imagef(planes, linear, (float4)(1, 1, -4, 0)).x;
                  out[3] = read_imagef(planes, linear, (float4)(1, 0.5f, 1.5f, 0)).x;
                  out[4] = read_imagef(planes, (int4)(1, 1, 1, 0)).x;
                  out[5] = get_image_array_size(rows);
                  out[6] = get_image_width(rows);
                  out[7] = get_image_dim(planes).y;
                  out[8] = get_image_channel_order(rows) == CLK_R && get_image_channel_data_type(rows) == CLK_FLOAT;
                })"),
      {1}, rows, planes, out);
  EXPECT_THAT(read<float>(out), Pointwise(FloatNear(0.05F), std::vector<float>{4.5F, 5.5F, 1.5F, 8.5F, 7, 3, 4, 2, 1}));
}

TEST_F(ImageFunctions, AReadWriteVolumeIsUpdatedInPlace) {
  SKIP_WITHOUT("__opencl_c_read_write_images");
  SKIP_WITHOUT("__opencl_c_3d_image_writes");
  constexpr size_t count = 19 * 3 * 2;
  const Memory volume =
      image({CL_R, CL_SIGNED_INT16},
            {.image_type = CL_MEM_OBJECT_IMAGE3D, .image_width = 19, .image_height = 3, .image_depth = 2},
            tabulate<cl_short>(count, [](size_t i) { return i; }));
  run(kernel(R"(kernel void k(read_write image3d_t image) {
                  const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                  write_imagei(image, at, read_imagei(image, at) * 3);
                  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
                  write_imagei(image, at, read_imagei(image, at) + get_image_depth(image));
                })",
             "-cl-std=CL3.0"),
      {19, 3, 2}, volume);
  EXPECT_EQ(pixels_of<cl_short>(volume, {19, 3, 2}, count),
            tabulate<cl_short>(count, [](size_t i) { return 3 * i + 2; }));
}

}  // namespace
}  // namespace heddle::conformance
