// What printf prints.
#include <algorithm>

#include "conformance/harness/harness.h"
#include "heddle/cl_ext_heddle.h"

namespace heddle::conformance {
namespace {

class Printf : public Fixture {
 protected:
  // `body` may use the int `one`, the work-item's id `i` and its element of `out`.
  std::string printed(const std::string& body, size_t items = 1) {
    const Kernel printer =
        kernel("kernel void k(int one, global int* out) { const int i = get_global_id(0);" + body + "}");
    out = zeros<int>(items);
    testing::internal::CaptureStdout();
    set_arguments(printer, 1, out);
    const cl_int launched = try_launch(queue, printer, {items}), finished = clFinish(queue);
    const std::string text = testing::internal::GetCapturedStdout();
    check(launched);
    check(finished);
    return text;
  }

  Memory out;
};

TEST_F(Printf, FormatsScalarsWithFlagsWidthsAndPrecisions) {
  EXPECT_EQ(printed(R"(printf("%d|%5i|%-4u|%#o|%#06x|%hhd|%hu|%ld|%lX|%c|%%\n", -one, one, one, 8 * one, 255 * one,
                              255 * one, -one, -(1L << 40) * one, 0xabcL << 40, 'a' + one);
                       printf("%f|%+.2e|%8.3g|%G|%a|%F|%5.2s|%-3s|", 1.5f * one, 1250.0f, 0.25f, 1e-10f, 0.5f,
                              INFINITY, "text", "");
                       out[0] = printf("\n") + 5;)"),
            "-1|    1|1   |010|0x00ff|-1|65535|-1099511627776|ABC0000000000|b|%\n"
            "1.500000|+1.25e+03|    0.25|1E-10|0x1p-1|INF|   te|   |\n");
  EXPECT_THAT(read<int>(out), testing::ElementsAre(5));
}

TEST_F(Printf, FormatsSizesAndDistances) {
  if (device_info<cl_version>(CL_DEVICE_NUMERIC_VERSION) < CL_MAKE_VERSION(3, 1, 0)) GTEST_SKIP() << "it needs 3.1";
  EXPECT_EQ(printed(R"(printf("%zu %zx %td", (size_t)one << 40, (size_t)one << 36, -((ptrdiff_t)one << 33));)"),
            "1099511627776 1000000000 -8589934592");
}

TEST_F(Printf, SeparatesAVectorsComponentsByCommas) {
  EXPECT_EQ(printed(R"(printf("%v2hhx %v3hd %03v4hlu %.1v3hlf %v2ld %d", (uchar2)(0xf0, one), (short3)(-300, one, 3),
                              (uint4)(7, 8, 9, 1000), (float3)(0.5f, -1.5f, one), (long2)(-(1L << 40), one), 7);)"),
            "f0,1 -300,1,3 007,008,009,1000 0.5,-1.5,1.0 -1099511627776,1 7");
}

TEST_F(Printf, PrintsHalves) {
  SKIP_WITHOUT("cl_khr_fp16");
  EXPECT_EQ(printed(R"(
                #pragma OPENCL EXTENSION cl_khr_fp16 : enable
                printf("%f %a %v3hg", (half)one / 3, 0x1p-24h, (half3)(one, -HALF_MAX, 0.1h));)"),
            "0.333252 0x1p-24 1,-65504,0.0999756");
}

TEST_F(Printf, PrintsLiteralsThatAreChosenAtRunTime) {
  EXPECT_EQ(
      printed(
          R"(constant char* word = one ? "yes" : "no"; printf("%s %s %s", word, word + one, one > 1 ? "a" : "b");)"),
      "yes es b");
}

TEST_F(Printf, KeepsEachWorkItemsCallWhole) {
  const std::string text = printed(R"(if (i % 3 == 0) printf("<%d %d>", i, 2 * i);)", 100);
  EXPECT_EQ(std::ranges::count(text, '<'), 34);
  for (int i = 0; i < 100; i += 3) {
    EXPECT_THAT(text, testing::HasSubstr("<" + std::to_string(i) + " " + std::to_string(2 * i) + ">"));
  }
}

// The specification leaves the rest to each platform.
class HeddlePrintf : public Printf {
 protected:
  void SetUp() override { SKIP_WITHOUT(CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME); }
};

TEST_F(HeddlePrintf, CallsThatFindTheBufferFullPrintNothingAndFail) {
  const size_t items = device_info<size_t>(CL_DEVICE_PRINTF_BUFFER_SIZE) / sizeof(cl_long16);
  const std::string text = printed(R"(out[i] = printf("%v16ld\n", (long16)one);)", items);
  const std::vector<int> results = read<int>(out);
  const auto succeeded = static_cast<size_t>(std::ranges::count(results, 0));
  EXPECT_GT(succeeded, items / 2);
  EXPECT_LT(succeeded, items);
  EXPECT_EQ(std::ranges::count(results, -1), items - succeeded);
  EXPECT_EQ(text.size(), succeeded * 32);
}

TEST_F(HeddlePrintf, MistakesInTheFormatArePrintedAsTheyStand) {
  EXPECT_EQ(printed(R"(printf("%s|%n|%1234567890d|%d|%d|%", one, 2);)"),
            "(not a string literal)|%n|%1234567890d|2|%d|%");
}

}  // namespace
}  // namespace heddle::conformance
