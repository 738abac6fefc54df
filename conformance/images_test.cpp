// Images and samplers as the host sees them, and their way into kernels.
#include <array>
#include <cstring>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using Triple = std::array<size_t, 3>;

constexpr cl_image_format bytes4{CL_RGBA, CL_UNSIGNED_INT8};  // A cl_uint is a pixel.
constexpr Triple zero{0, 0, 0};

struct Kind {
  cl_image_desc description;
  Triple extent;
};

const Kind kinds[] = {{{CL_MEM_OBJECT_IMAGE1D, 5}, {5, 1, 1}},
                      {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 5, 0, 0, 4}, {5, 4, 1}},
                      {{CL_MEM_OBJECT_IMAGE2D, 5, 4}, {5, 4, 1}},
                      {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 5, 4, 0, 3}, {5, 4, 3}},
                      {{CL_MEM_OBJECT_IMAGE3D, 5, 4, 3}, {5, 4, 3}}};
const Kind& flat = kinds[2];

size_t volume(const Triple& extent) { return extent[0] * extent[1] * extent[2]; }

std::vector<cl_uint> numbered(size_t count) {
  return tabulate<cl_uint>(count, [](size_t i) { return i + 1; });
}

class Images : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT("__opencl_c_images"); }

  Memory image(const cl_image_desc& description, cl_mem_flags flags = 0, void* host = nullptr,
               cl_image_format format = bytes4) const {
    return clCreateImage(context, flags, &format, &description, host, Checked());
  }
  Memory numbered_image(const Kind& kind) const {
    return image(kind.description, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, numbered(volume(kind.extent)).data());
  }
  template <class T = cl_uint>
  std::vector<T> pixels(cl_mem from, const Triple& region, const Triple& origin = zero) const {
    std::vector<T> values(volume(region) * info<size_t>(clGetImageInfo, from, CL_IMAGE_ELEMENT_SIZE) / sizeof(T));
    check(clEnqueueReadImage(queue, from, CL_TRUE, origin.data(), region.data(), 0, 0, values.data(), 0, nullptr,
                             nullptr));
    return values;
  }
};

TEST_F(Images, APartOfEachTypeIsWrittenCopiedAndMapped) {
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.description.image_type);
    const Triple origin{2, kind.extent[1] / 3, kind.extent[2] / 3};
    const Triple region{3, kind.extent[1] - origin[1], kind.extent[2] - origin[2]};
    const std::vector<cl_uint> part = tabulate<cl_uint>(volume(region), [](size_t i) { return 1000 + i; });
    std::vector<cl_uint> expected = numbered(volume(kind.extent));
    for (size_t i = 0; i < part.size(); ++i)
      expected[2 + i % 3 + 5 * (origin[1] + i / 3 % region[1]) + 20 * (origin[2] + i / 3 / region[1])] = part[i];

    const Memory first = numbered_image(kind), second = numbered_image(kind), third = numbered_image(kind);
    const Memory between = zeros<cl_uint>(part.size() + 1);
    check(clEnqueueWriteImage(queue, first, CL_FALSE, zero.data(), region.data(), 0, 0, part.data(), 0, nullptr,
                              nullptr));
    check(clEnqueueCopyImage(queue, first, second, zero.data(), origin.data(), region.data(), 0, nullptr, nullptr));
    check(clEnqueueCopyImageToBuffer(queue, second, between, origin.data(), region.data(), 4, 0, nullptr, nullptr));
    check(clEnqueueCopyBufferToImage(queue, between, third, 4, origin.data(), region.data(), 0, nullptr, nullptr));
    EXPECT_EQ(pixels(third, kind.extent), expected);

    size_t row = 0, slice = 0;
    auto* mapped =
        static_cast<cl_uint*>(clEnqueueMapImage(queue, third, CL_TRUE, CL_MAP_READ, origin.data(), region.data(), &row,
                                                &slice, 0, nullptr, nullptr, Checked()));
    if (kind.description.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY) row = slice;
    EXPECT_EQ(mapped[2 + ((region[1] - 1) * row + (region[2] - 1) * slice) / sizeof(cl_uint)], part.back());
    check(clEnqueueUnmapMemObject(queue, third, mapped, 0, nullptr, nullptr));
  }
}

TEST_F(Images, HostPitchesAreHonouredWhetherThePointerIsCopiedOrUsed) {
  for (const cl_mem_flags flags : {cl_mem_flags{CL_MEM_COPY_HOST_PTR}, cl_mem_flags{CL_MEM_USE_HOST_PTR}}) {
    std::vector<cl_uint> host = numbered(18);
    const Memory padded = image({CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, 2, 0, 2, 12, 36}, flags, host.data());
    EXPECT_THAT(pixels(padded, {2, 2, 2}), ElementsAre(1, 2, 4, 5, 10, 11, 13, 14));
    EXPECT_EQ(info<size_t>(clGetImageInfo, padded, CL_IMAGE_ARRAY_SIZE), 2U);
    EXPECT_EQ(info<size_t>(clGetImageInfo, padded, CL_IMAGE_DEPTH), 0U);
  }
}

TEST_F(Images, AFillConvertsItsColourAndKeepsToItsRegion) {
  const auto filled = [&](cl_image_format format, const auto& colour) {
    const Memory target =
        image({CL_MEM_OBJECT_IMAGE2D, 2, 1}, CL_MEM_COPY_HOST_PTR, std::vector<char>(32).data(), format);
    const Triple second{1, 0, 0}, one{1, 1, 1};
    check(clEnqueueFillImage(queue, target, &colour, second.data(), one.data(), 0, nullptr, nullptr));
    EXPECT_THAT(pixels<cl_uchar>(target, one), testing::Each(0));
    return pixels<cl_uchar>(target, one, second);
  };
  const cl_float4 real{{-1, 0.2F, 1, 2}};
  EXPECT_THAT(filled({CL_RGBA, CL_UNORM_INT8}, real), ElementsAre(0, 51, 255, 255));
  EXPECT_THAT(filled({CL_BGRA, CL_UNORM_INT8}, real), ElementsAre(255, 51, 0, 255));
  EXPECT_THAT(filled({CL_RGBA, CL_HALF_FLOAT}, real), ElementsAre(0, 0xbc, 0x66, 0x32, 0, 0x3c, 0, 0x40));
  EXPECT_THAT(filled({CL_RGBA, CL_SIGNED_INT8}, cl_int4{{-200, -1, 5, 200}}), ElementsAre(0x80, 0xff, 5, 0x7f));
  EXPECT_THAT(filled(bytes4, cl_uint4{{0, 1, 255, 256}}), ElementsAre(0, 1, 255, 255));
}

TEST_F(Images, AKernelReadsThroughASamplerObjectAndWritesAnother) {
  const Memory from = numbered_image(flat), to = image({CL_MEM_OBJECT_IMAGE2D, 4, 1}, CL_MEM_WRITE_ONLY);
  const Kernel k =
      kernel(R"(kernel void k(read_only image2d_t from, sampler_t s, write_only image2d_t to, float2 scale) {
    int i = get_global_id(0);
    write_imageui(to, (int2)(i, 0), read_imageui(from, s, (float2)(3.5f + i, 1.5f) * scale));
  })");
  const auto sampled = [&](cl_bool normalized, cl_addressing_mode mode) {
    const Sampler sampler = clCreateSampler(context, normalized, mode, CL_FILTER_NEAREST, Checked());
    run(k, {4}, from, sampler, to, normalized ? cl_float2{{0.2F, 0.25F}} : cl_float2{{1, 1}});
    return pixels(to, {4, 1, 1});
  };
  EXPECT_THAT(sampled(CL_FALSE, CL_ADDRESS_CLAMP), ElementsAre(9, 10, 0, 0));
  EXPECT_THAT(sampled(CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE), ElementsAre(9, 10, 10, 10));
  EXPECT_THAT(sampled(CL_TRUE, CL_ADDRESS_REPEAT), ElementsAre(9, 10, 6, 7));
  EXPECT_THAT(sampled(CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT), ElementsAre(9, 10, 10, 9));
  EXPECT_EQ(clSetKernelArg(k, 0, sizeof(cl_mem), to.list()), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(k, 1, sizeof(cl_sampler), to.list()), CL_INVALID_SAMPLER);
}

TEST_F(Images, AnImageOfABufferSharesItsBytes) {
  const Memory storage = buffer(numbered(4));
  const Memory view = image({.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 3, .buffer = storage});
  run(kernel("kernel void k(write_only image1d_buffer_t v) { write_imageui(v, 1, (uint4)(get_image_width(v), 1, 0, "
             "0)); }"),
      {1}, view);
  EXPECT_THAT(read<cl_uint>(storage), ElementsAre(1, 0x103, 3, 4));
  EXPECT_EQ(info<cl_mem>(clGetImageInfo, view, CL_IMAGE_BUFFER), storage);
}

TEST_F(Images, ASamplerHasDefaultsAndRemembersItsProperties) {
  const cl_sampler_properties properties[] = {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
  const Sampler sampler = clCreateSamplerWithProperties(context, properties, Checked());
  EXPECT_EQ(info<cl_int>(clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE), CL_FILTER_LINEAR);
  EXPECT_EQ(info<cl_int>(clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_CLAMP);
  EXPECT_EQ(info<cl_int>(clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS), CL_TRUE);
  EXPECT_THAT(info_list<cl_sampler_properties>(clGetSamplerInfo, sampler, CL_SAMPLER_PROPERTIES),
              testing::ElementsAreArray(properties));
  EXPECT_EQ(error_of(clCreateSampler, context, CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR), CL_INVALID_VALUE);
}

TEST_F(Images, BadFormatsSizesAndRegionsAreRefused) {
  const auto create = [&](cl_image_format format, cl_image_desc description) {
    return error_of(clCreateImage, context, 0, &format, &description, nullptr);
  };
  const auto widest = device_info<size_t>(CL_DEVICE_IMAGE2D_MAX_WIDTH);
  EXPECT_EQ(create({CL_RGBA, CL_UNORM_SHORT_565}, flat.description), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(create(bytes4, {CL_MEM_OBJECT_IMAGE2D, widest + 1, 1}), CL_INVALID_IMAGE_SIZE);

  const Memory a = numbered_image(flat), other = image(flat.description, 0, nullptr, {CL_RGBA, CL_FLOAT});
  const auto copy = [&](cl_mem to, Triple origin, Triple region) {
    return clEnqueueCopyImage(queue, a, to, zero.data(), origin.data(), region.data(), 0, nullptr, nullptr);
  };
  EXPECT_EQ(copy(other, zero, {1, 1, 1}), CL_IMAGE_FORMAT_MISMATCH);
  EXPECT_EQ(copy(a, {1, 1, 0}, {2, 2, 1}), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(copy(a, {4, 0, 0}, {2, 1, 1}), CL_INVALID_VALUE);
  EXPECT_EQ(copy(a, {2, 0, 0}, {1, 1, 0}), CL_INVALID_VALUE);
  EXPECT_EQ(copy(zeros<cl_uint>(20), zero, {1, 1, 1}), CL_INVALID_MEM_OBJECT);
}

}  // namespace
}  // namespace heddle::conformance
