// cl_intel_subgroups and its companions: shuffles of vectors, and blocks of buffers and images.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class IntelSubGroups : public Fixture {
 protected:
  static constexpr size_t lanes = 8;

  void SetUp() override { SKIP_WITHOUT("cl_intel_subgroups_short"); }

  Kernel of_eight(const std::string& parameters, const std::string& body) const {
    return kernel(fmt::format(R"(__attribute__((intel_reqd_sub_group_size(8))) kernel void k({}) {{
                                   const int i = get_global_id(0), lane = get_sub_group_local_id();
                                   {}
                                 }})",
                              parameters, body));
  }

  // Of four bytes a pixel.
  Memory image_of(std::vector<cl_uint> pixels, size_t width) const {
    const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc shape{
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = pixels.size() / width};
    return clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels.data(), Checked());
  }
};

TEST_F(IntelSubGroups, ShuffleVectorsAndShiftAlongTwoValues) {
  const Memory out = zeros<cl_int>(16 * 5);
  run(of_eight("global int* out", R"(
          out += 5 * i;
          out[0] = intel_sub_group_shuffle((float3)(0, 1, i), 7 - lane).z;
          out[1] = intel_sub_group_shuffle_xor((short16)i, 5).sf;
          out[2] = intel_sub_group_shuffle_down((uint2)i, (uint2)(100 + i), 3).y;
          out[3] = intel_sub_group_shuffle_up((long)(100 + i), (long)i, 2);
          out[4] = intel_sub_group_scan_inclusive_add((uchar)100) + intel_sub_group_broadcast((char4)i, 1).w;)"),
      {16, 16}, out);
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(16 * 5, [](size_t at) {
              const size_t i = at / 5, lane = i % lanes, first = i - lane;
              return std::array{first + 7 - lane, i ^ 5, lane < 5 ? i + 3 : 100 + i - 5, lane < 2 ? 100 + i + 6 : i - 2,
                                100 * (lane + 1) % 256 + first + 1}[at % 5];
            }));
}

TEST_F(IntelSubGroups, AreTheRowsOfAGroupThatRequiresShortOnes) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  const Memory out = zeros<cl_int>(32);
  run(kernel(R"(__attribute__((reqd_work_group_size(8, 4, 1))) kernel void k(global int* out) {
                  const int i = get_global_id(1) * 8 + get_global_id(0);
                  out[i] = intel_sub_group_shuffle(i, 3);
                })"),
      Range({8, 4, 1}, {8, 4, 1}), out);
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(32, [](size_t i) { return i / 8 * 8 + 3; }));
}

TEST_F(IntelSubGroups, ABlockHasAComponentOfEachLaneInTurn) {
  const Memory out = zeros<cl_ulong>(32);
  run(of_eight("global const ushort* in, global ulong* out", R"(
          const ushort4 x = intel_sub_group_block_read_us4(in + 4 * (i - lane));
          intel_sub_group_block_write_ul2(out + 2 * (i - lane), (ulong2)(x.w, 1000 * lane + x.y));)"),
      {16, 16}, buffer(tabulate<cl_ushort>(64, std::identity())), out);
  EXPECT_EQ(read<cl_ulong>(out), tabulate<cl_ulong>(32, [](size_t at) {
              const size_t lane = at % lanes, start = at / 16 * 32 + lane;
              return at / lanes % 2 == 0 ? start + 24 : 1000 * lane + start + 8;
            }));
}

TEST_F(IntelSubGroups, ABlockIsWhereTheFirstLaneSays) {
  SKIP_WITHOUT("cl_heddle_worker_query");  // The extension leaves it undefined.
  const Memory out = zeros<cl_uint>(32);
  run(of_eight("global const uint* in, global uint* out",
               "intel_sub_group_block_write(out + i, intel_sub_group_block_read(in + i));"),
      {16, 16}, buffer(tabulate<cl_uint>(32, std::identity())), out);
  EXPECT_EQ(read<cl_uint>(out), tabulate<cl_uint>(32, [](size_t i) { return i < 16 ? i : 0; }));
}

TEST_F(IntelSubGroups, ABlockOfAnImageIsReadByBytesAndClampedToTheEdge) {
  const auto pixel = [](size_t i) { return 0x01020300 * i + i; };
  const Memory out = zeros<cl_uint>(3 * lanes);
  run(of_eight("read_only image2d_t in, global uint* out", R"(
          vstore2(intel_sub_group_block_read2(in, (int2)(-4, 2)), i, out);
          out[16 + i] = intel_sub_group_block_read_uc(in, (int2)(6, 1));)"),
      {lanes, lanes}, image_of(tabulate<cl_uint>(6 * 3, pixel), 6), out);
  EXPECT_EQ(read<cl_uint>(out), tabulate<cl_uint>(3 * lanes, [&](size_t at) {
              if (at < 16) return pixel(2 * 6 + std::clamp<size_t>(at / 2, 1, 6) - 1);
              const size_t byte = 6 + at - 16;
              return pixel(6 + byte / 4) >> byte % 4 * 8 & 0xff;
            }));
}

TEST_F(IntelSubGroups, WhatABlockHasOutsideAnImageIsNotWritten) {
  const Memory image = image_of(std::vector<cl_uint>(6 * 3), 6);
  run(of_eight("write_only image2d_t out",
               "intel_sub_group_block_write4(out, (int2)(8, 1), (uint4)(10, 20, 30, 40) + lane);"),
      {lanes, lanes}, image);
  std::vector<cl_uint> pixels(6 * 3);
  const std::array<size_t, 3> origin{}, region{6, 3, 1};
  check(clEnqueueReadImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0, pixels.data(), 0, nullptr,
                           nullptr));
  EXPECT_THAT(pixels, testing::ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 10, 11, 12, 13, 0, 0, 20, 21, 22, 23));
}

}  // namespace
}  // namespace heddle::conformance
