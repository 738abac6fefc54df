#include "support/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

namespace heddle {
namespace {

ParsedSettings parse(const std::map<std::string, std::string>& variables) {
  return parse_settings([&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : found->second.c_str();
  });
}

TEST(Settings, LetterCaseAndSurroundingSpaceDoNotMatter) {
  const auto [settings, complaints, values] = parse({{"HEDDLE_DEVICES", " CuDa\r"}, {"HEDDLE_LOG", "WARN"}});
  EXPECT_EQ(settings.devices, DeviceChoice::cuda);
  EXPECT_EQ(settings.log, LogLevel::warn);
  EXPECT_THAT(complaints, testing::IsEmpty());
}

TEST(Settings, APathKeepsItsSpacesButNotTheEndOfACrlfLine) {
  EXPECT_EQ(parse({{"HEDDLE_TRACE", " My Run.json\r"}}).settings.trace_file, " My Run.json");
}

TEST(Settings, AnEmptyValueMeansTheDefault) {
  const auto [settings, complaints, values] = parse({{"HEDDLE_DEVICES", ""}, {"HEDDLE_STATS", " "}});
  EXPECT_EQ(settings.devices, DeviceChoice::machine);
  EXPECT_FALSE(settings.stats);
  EXPECT_THAT(complaints, testing::IsEmpty());
}

TEST(Settings, AnUnknownValueListsTheValidOnesAndKeepsTheDefault) {
  const auto [settings, complaints, values] = parse({{"HEDDLE_DEVICES", "gpu"}, {"HEDDLE_STATS", "1"}});
  EXPECT_EQ(settings.devices, DeviceChoice::machine);
  EXPECT_TRUE(settings.stats);
  EXPECT_THAT(complaints, testing::ElementsAre("HEDDLE_DEVICES='gpu' is not known and is ignored; valid values: "
                                               "machine, separate, cpu, cuda, remote"));
}

TEST(Settings, ACountIsAWholeNumberWithinItsLimits) {
  const WorkerCounts counts = parse({{"HEDDLE_CPUS", " 12\r"}, {"HEDDLE_GPUS", "0"}}).settings.workers;
  EXPECT_EQ(counts.cpus, 12U);
  EXPECT_EQ(counts.gpus, 0U);
  for (const char* bad : {"0", "-1", "1025", "2x", "1e3", "4k", "1,5", "1.5", "1 000", "all", "99999999999"}) {
    const auto [settings, complaints, values] = parse({{"HEDDLE_CPUS", bad}});
    EXPECT_EQ(settings.workers.cpus, std::nullopt);
    EXPECT_THAT(complaints, testing::ElementsAre(testing::EndsWith("valid values: 1 to 1024")));
  }
}

TEST(Settings, TheCacheIsUnderXdgCacheHomeOrElseHome) {
  EXPECT_EQ(parse({{"XDG_CACHE_HOME", "/a b"}, {"HOME", "/h"}}).settings.cache_folder, "/a b/heddle");
  EXPECT_EQ(parse({{"XDG_CACHE_HOME", "relative"}, {"HOME", "/h"}}).settings.cache_folder, "/h/.cache/heddle");
  EXPECT_EQ(parse({{"HEDDLE_CACHE", "0"}, {"HOME", "/h"}}).settings.cache_folder, "");
}

}  // namespace
}  // namespace heddle
