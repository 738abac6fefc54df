#include "benchmark/workload.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace heddle::benchmark {
namespace {

using testing::ElementsAre;

TEST(Workload, IsReadWithABomAndCrlf) {
  const Workload workload =
      parse_workload("\xEF\xBB\xBF//! buffer a float 8\r\n//! launch k 4x2 - a 1.5\r\n//! check a 0.5\r\n");
  EXPECT_EQ(workload.arrays.at("a").count, 8U);
  ASSERT_EQ(workload.timed.size(), 1U);
  EXPECT_THAT(workload.timed[0].global, ElementsAre(4, 2));
  EXPECT_THAT(workload.timed[0].local, ElementsAre());
  EXPECT_THAT(workload.timed[0].arguments, ElementsAre("a", "1.5"));
  EXPECT_EQ(workload.checks.at("a"), 0.5);
}

TEST(Workload, ScalesTheNumbersThatItLists) {
  const Workload workload =
      parse_workload("//! buffer x float 65\n//! launch k 8x8 2x2 local:8 8\n//! check x\n//* 8 65^2\r\n// 2", 0.5);
  EXPECT_EQ(workload.arrays.at("x").count, 17U);
  EXPECT_THAT(workload.timed.at(0).global, ElementsAre(4, 4));
  EXPECT_THAT(workload.timed[0].local, ElementsAre(2, 2));
  EXPECT_THAT(workload.timed[0].arguments, ElementsAre("local:8", "4"));
}

TEST(Workload, NamesTheLineThatIsWrong) {
  EXPECT_THAT([] { parse_workload("\n//! buffer a half 8\n"); },
              testing::ThrowsMessage<std::runtime_error>(testing::StartsWith("line 2: the type")));
}

TEST(Results, AgreeOnlyWithinTheirTolerance) {
  EXPECT_TRUE(agree({1000.5, 1000}, {1000, 1000}, Element::f32, 0));
  EXPECT_FALSE(agree({1002, 1000}, {1000, 1000}, Element::f32, 0));
  EXPECT_FALSE(agree({NAN, 1000}, {1000, 1000}, Element::f32, 0));
  EXPECT_FALSE(agree({10001, 10000}, {10000, 10000}, Element::u32, 0));
  EXPECT_TRUE(agree({10001, 10000}, {10000, 10000}, Element::u32, 0.5));
}

}  // namespace
}  // namespace heddle::benchmark
