#include "benchmark/workload.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace heddle::benchmark {
namespace {

using testing::ElementsAre;

TEST(Workload, IsReadAroundItsComments) {
  const Workload workload =
      parse_workload("//! buffer a float 8 // In.\n//! launch k 4x2 - a 1.5\n//! check a 0.5\n//*****");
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

TEST(Workload, TakesTheNearestScaleThatLeavesWholeGroups) {
  const std::string source =
      "//! buffer b float 16384\n//! launch k4096x 4096 64 b 4096\n//! check b\n//* 4096^2 16384^2";
  const Workload small = parse_workload(source, 0.1);
  EXPECT_DOUBLE_EQ(small.scale, 0.125);
  EXPECT_EQ(small.arrays.at("b").count, 256U);
  EXPECT_EQ(small.timed.at(0).kernel, "k4096x");
  EXPECT_THAT(small.timed[0].global, ElementsAre(64));
  EXPECT_THAT(small.timed[0].arguments, ElementsAre("b", "64"));
  for (int thousandths = 1; thousandths < 5000; thousandths += 7) {
    const Workload workload = parse_workload(source, thousandths / 1e3);
    ASSERT_EQ(workload.timed[0].global[0] % 64, 0U) << thousandths;
    ASSERT_EQ(workload.arrays.at("b").count, 4 * workload.timed[0].global[0]) << thousandths;
  }
}

TEST(Workload, KeepsAMultipleAndAnExtraAtAnyScale) {
  const Workload workload =
      parse_workload("//* 1000%100 1000+1\n//! buffer b uint 1001\n//! launch k 1000 - b\n//! check b", 0.33);
  EXPECT_THAT(workload.timed.at(0).global, ElementsAre(300));
  EXPECT_EQ(workload.arrays.at("b").count, 301U);
}

TEST(Workload, ReadsAllOfANumberOrNamesIt) {
  const auto is_refused = [](const std::string& line, const std::string& word) {
    EXPECT_THAT([&] { parse_workload("//! buffer a uint 8\n" + line + "\n//! check a\n"); },
                testing::ThrowsMessage<std::runtime_error>(
                    testing::AllOf(testing::StartsWith("line 2: '"), testing::HasSubstr(word))))
        << line;
  };
  for (const std::string word : {"1e3", "4k", "0,5", "1,000", "1.5.2", "0x10", "99999999999999999999"})
    for (const char* start : {"//! buffer b uint ", "//! launch k 8 - a ", "//! launch k 8 - local:", "//! launch k 8 ",
                              "//! repeat ", "//! check a ", "//* 8 ", "//* 8^"})
      is_refused(start + word, word);
  is_refused("//! repeat 1 000", "000");
  is_refused("//! repeat -1", "-1");
  is_refused("//! launch k 2x2x2x2 - a", "2x2x2x2");
  is_refused("//! launch k 8 - a 4294967296", "4294967296");
  EXPECT_EQ(number_bits("-1"), 0xFFFFFFFF);
  EXPECT_EQ(number_bits("4294967295"), 0xFFFFFFFF);
  EXPECT_EQ(number_bits("1.5f"), 0x3FC00000U);
  EXPECT_EQ(number_bits("1.0e3"), 0x447A0000U);
}

const std::string arrays =
    "//! buffer a uint 64\n//! host h uint 64\n//! pinned edge uint 16\n//! host f float 64\n//! buffer b uint 8\n"
    "//! check a\n";

TEST(Workload, HasTransfersOnSeveralQueues) {
  const Workload workload =
      parse_workload(arrays + "//! write a h async\n//! queue 3\n//! read a edge rows:8\n//! launch k 8 - a");
  EXPECT_EQ(workload.arrays.at("edge").memory, Memory::pinned);
  EXPECT_EQ(workload.queues, 3U);
  const auto on_queue = [](std::size_t queue) { return testing::Field(&Step::queue, queue); };
  ASSERT_THAT(workload.timed, ElementsAre(on_queue(0), on_queue(2), on_queue(2)));
  EXPECT_THAT(workload.timed[0].transfer.value(),
              testing::FieldsAre(false, "a", "h", Transfer::Way::async, 1, 256, 256));
  EXPECT_THAT(workload.timed[1].transfer.value(),
              testing::FieldsAre(true, "a", "edge", Transfer::Way::rectangle, 8, 32, 8));
}

TEST(Workload, RefusesATransferOrAReplayThatCannotBeMade) {
  for (const auto& [lines, complaint] : {std::pair{"read h a", "'h' is not a buffer"},
                                         {"read a a", "'a' is not a host or pinned array"},
                                         {"read a f", "differ in type"},
                                         {"write a edge", "differ in size"},
                                         {"write a edge rows:3", "whole rows"},
                                         {"write b edge rows:2", "longer rows"},
                                         {"write a h late", "'late' is not async"},
                                         {"launch k 8 - h", "'h' is host memory"},
                                         {"queue 17", "more than 16 queues"},
                                         {"replay 2", "must be launches"},
                                         {"read a h\n//! replay 2", "must be launches"},
                                         {"launch k 8 - a\n//! replay 100001", "more than 100000"}})
    EXPECT_THAT([&] { parse_workload(arrays + "//! " + lines); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(complaint)));
}

TEST(Workload, RefusesAScaleAtWhichAnArgumentWouldOverflow) {
  EXPECT_THAT([] { parse_workload("//! buffer a uint 8\n//! launch k 8 - a 4096\n//! check a\n//* 4096^2", 1000); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("too large for an int")));
}

}  // namespace
}  // namespace heddle::benchmark
