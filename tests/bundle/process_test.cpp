#include "tests/bundle/process.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <fstream>

namespace heddle::bundle {
namespace {

constexpr Seconds ample{500};

Command shell(const std::string& script) { return {{"/bin/sh", "-c", script}}; }

// One that has been killed no longer has its memory, though it may not have been reaped yet.
bool is_alive(const std::string& id) {
  std::size_t pages = 0;
  std::ifstream("/proc/" + id + "/statm") >> pages;
  return pages > 0;
}

TEST(Process, GivesItsLinesAndItsStatusInItsOwnEnvironment) {
  Command command = shell(R"(echo "$ADDED"; echo "${PATH+set}${HOME+set}" >&2; printf last; exit 3)");
  setenv("HOME", "/", 0);
  command.settings = {{"ADDED", "a b"}, {"HOME", ""}};
  Words lines;
  EXPECT_EQ(run(command, ample, [&](const std::string& line) { lines.push_back(line); }).ending, Ending::failed);
  EXPECT_THAT(lines, testing::ElementsAre("a b", "set", "last"));
  EXPECT_EQ(inherited("ADDED"), "");
}

TEST(Process, ThatNeverEndsRunsOutOfTime) {
  EXPECT_EQ(run(shell("sleep 1000"), Seconds(0.05), [](const std::string&) {}).ending, Ending::timed_out);
}

TEST(Process, LeavesNoChildBehind) {
  std::string child;
  EXPECT_EQ(run(shell("sleep 1000 & echo $!"), ample, [&](const std::string& line) { child = line; }).ending,
            Ending::passed);
  ASSERT_NE(child, "");
  EXPECT_FALSE(is_alive(child));
}

TEST(Process, IsEndedWithItsChildrenByAnInterruption) {
  const auto interrupt = [] {
    std::signal(SIGTERM, SIG_DFL);
    catch_interruptions();
    std::string child;
    const Outcome outcome = run(shell("sleep 1000 & echo $!; wait"), ample, [&](const std::string& line) {
      child = line;
      if (is_alive(child)) std::raise(SIGTERM);
    });
    std::_Exit(outcome.ending == Ending::interrupted && outcome.says(child) && !is_alive(child) ? 0 : 1);
  };
  EXPECT_EXIT(interrupt(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace heddle::bundle
