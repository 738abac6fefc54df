#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstring>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

class Formats : public testing::Test {
 protected:
  // Of the two pixels, with the first image's alone in `order` and `type`.
  float first_channels(std::uint32_t order, std::uint32_t type) {
    Words sum(1);
    const TestLaunch launch(*program, {}, {&sum});
    const auto set_image = [&](std::size_t index, std::uint32_t own_order, std::uint32_t own_type) {
      const ImageArgument image{.pixels = reinterpret_cast<std::uintptr_t>(pixel.data()),
                                .channel_order = own_order,
                                .channel_type = own_type};
      std::memcpy(const_cast<std::byte*>(launch.block().data()) + program->kernels()[0].arguments[index].offset, &image,
                  sizeof image);
    };
    set_image(1, order, type);
    set_image(2, CL_R, CL_FLOAT);
    launch.run(launch.code());
    return std::bit_cast<float>(sum[0]);
  }

  const Words pixel{0x3f8000ff, 0, 0, 0};  // As a float it is 1.00003; its first byte is 255, and its third 128.
  const float as_float = std::bit_cast<float>(pixel[0]);
  const Dumps dumps;
  const std::shared_ptr<Executable> program = build(R"(
      float at(read_only image2d_t image, sampler_t sampler) { return read_imagef(image, sampler, (int2)0).x; }
      kernel void k(global float* sum, read_only image2d_t a, read_only image2d_t b) {
        *sum = at(a, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST) + at(b, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST);
      })",
                                                    {.dump_folder = dumps.path()});
};

TEST_F(Formats, LeaveNoCodeForOthersToInline) {
  EXPECT_EQ(first_channels(CL_R, CL_FLOAT), 2 * as_float);
  EXPECT_EQ(dumps.text("inline.ll").find("decode_rare"), std::string::npos);
  EXPECT_NE(dumps.text("link.ll").find("decode_rare"), std::string::npos);
}

TEST_F(Formats, EachGetTheirOwnCodeUpToALimit) {
  for (int round = 0; round < 2; ++round) {
    for (const std::uint32_t order : std::to_array<std::uint32_t>({CL_R, CL_RG, CL_RA, CL_RGBA, CL_INTENSITY})) {
      EXPECT_EQ(first_channels(order, CL_FLOAT), 2 * as_float);
      EXPECT_EQ(first_channels(order, CL_UNORM_INT8), 1 + as_float);
      EXPECT_FLOAT_EQ(first_channels(order, CL_SNORM_INT8), as_float - 1.0F / 127);
      EXPECT_FLOAT_EQ(first_channels(order, CL_UNORM_INT16), as_float + 255.0F / 65535);
    }
  }
  EXPECT_GT(dumps.count("code.o"), 10U);
  EXPECT_LT(dumps.count("code.o"), 20U);
}

}  // namespace
}  // namespace heddle::compiler
