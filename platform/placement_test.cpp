// An iterated stencil on two stand-in GPUs: what moves, what happens when memory is short, and when the driver fails.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "commands/memory_work.h"
#include "cuda/api.h"
#include "platform/hardware.h"
#include "platform/platform.h"
#include "tests/rigs/process.h"
#include "tests/rigs/queue.h"
#include "tests/rigs/stencil.h"

namespace heddle::platform {
namespace {

namespace fs = std::filesystem;
using runtime::Handle;
using runtime::State;

constexpr std::size_t row_bytes = Stencil::row_bytes;

class Placement : public testing::Test {
 protected:
  void SetUp() override {
    Stencil::code();
    fs::create_directories(folder);
  }
  void TearDown() override { fs::remove_all(folder); }

  static void on_two_gpus(Environment environment, const std::function<void()>& body) {
    environment.insert({{"HEDDLE_DEVICES", "cuda"}, {"STANDIN_GPUS", "2"}, {"HEDDLE_SPLIT", "always"}});
    in_new_process(environment, body);
  }

  const fs::path folder = fs::temp_directory_path() / fmt::format("heddle placement {}", getpid());
};

TEST_F(Placement, ASplitStencilMovesOnlyItsHalosAfterTheFirstStep) {
  for (const bool are_peers : {true, false}) {
    on_two_gpus({{"STANDIN_PEERS", are_peers ? "1" : "0"}}, [=] {
      constexpr std::size_t later_steps = 9;
      constexpr std::size_t halos = later_steps * row_bytes;
      Stencil stencil(64);
      for (std::size_t step = 0; step < later_steps; ++step) stencil.step();
      runtime().wait(*stencil.step());
      for (const std::size_t gpu : {1U, 2U}) {
        const runtime::WorkerStatistics moved = runtime().pipeline().statistics()[gpu];
        EXPECT_EQ(moved.bytes_in, 33 * row_bytes + (are_peers ? 0 : halos));
        EXPECT_EQ(moved.bytes_from_peers, are_peers ? halos : 0);
        EXPECT_EQ(moved.bytes_out, are_peers ? 0 : halos);
      }
      EXPECT_TRUE(stencil.check());
    });
  }
}

TEST_F(Placement, ALaunchOfFourTimesAGpusMemoryRunsOnTheGpus) {
  for (const char* splitting : {"auto", "always"}) {
    on_two_gpus({{"STANDIN_MEMORY", "64k"}, {"HEDDLE_SPLIT", splitting}}, [] {
      Stencil stencil(512);
      for (int step = 0; step < 3; ++step) stencil.step();
      EXPECT_TRUE(stencil.check());
      EXPECT_EQ(runtime().pipeline().statistics()[0].tasks, 1);  // The read.
    });
  }
}

TEST_F(Placement, AMigrationToTheWholeMachineGoesToAGpu) {
  on_two_gpus({{"HEDDLE_DEVICES", "machine"}}, [] {
    const Ref<Handle> data = Handle::allocate_copy(std::vector<std::byte>(1000));
    const Slice all{{*data, 0}, data->size()};
    runtime().wait(*TestQueue(runtime(), devices().front().workers).submit(migrate({&all, 1}, hardware().gpus, true)));
    EXPECT_EQ(runtime().pipeline().statistics()[1].bytes_in, 1000);
  });
}

TEST_F(Placement, TimesAreKeptForTheNextRun) {
  const Environment cached{{"XDG_CACHE_HOME", folder}, {"HEDDLE_CACHE", "1"}};
  const runtime::NodeId gpu{1};
  on_two_gpus(cached, [&] {
    runtime().wait(*Stencil(64).step());
    timings("some work")->observe(gpu, {}, std::chrono::seconds(3));
  });
  on_two_gpus(cached, [&] { EXPECT_EQ(timings("some work")->expected(gpu, {}), std::chrono::seconds(3)); });
}

// The job uploads, copies between peers, evicts and downloads. Each call that it makes of each function fails in turn.
TEST_F(Placement, AnErrorAtAnyDriverCallGivesNoWrongDataAndOnlyAStickyOneFailsATask) {
  const fs::path log = folder / "log";
  const auto is_reached = [&](const std::string& function, int call, bool is_sticky) {
    const std::string injection = fmt::format("{}:{}:{}", function, call, is_sticky ? 700 : 999);
    SCOPED_TRACE(injection);
    // With little memory, a write-back may bring a halo to the host before a peer asks for it.
    const char* memory = function == "cuMemcpyPeerAsync" ? "1m" : "6k";
    on_two_gpus(
        {{"STANDIN_FAIL", injection}, {"STANDIN_LOG", "1"}, {"STANDIN_LATENCY_US", "0"}, {"STANDIN_MEMORY", memory}},
        [&] {
          ASSERT_NE(std::freopen(log.c_str(), "w", stderr), nullptr);
          if (devices().empty()) return;
          Stencil first(16);
          Stencil second(16);
          first.step();
          const bool has_first_run = runtime().wait(*first.step()) == State::complete;
          const bool has_second_run = runtime().wait(*second.step()) == State::complete;
          const bool has_first = has_first_run && first.check();
          const bool has_second = has_second_run && second.check();
          EXPECT_TRUE(is_sticky || function == "kernel" || (has_first && has_second));
        });
    std::string line;
    for (std::ifstream lines(log); std::getline(lines, line);)
      if (line.find("injected") != std::string::npos) return true;
    return false;
  };

  std::vector<std::string> functions{"kernel"};
#define HEDDLE_NAME(member, function, version, ...) functions.emplace_back(#function);
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_NAME)
  std::set<std::string> reached;
  for (const std::string& function : functions) {
    const int most = function == "cuEventQuery" ? 10 : 1000;  // It is polled.
    for (int call = 1; call <= most && is_reached(function, call, false); ++call) {
      is_reached(function, call, true);
      reached.insert(function);
    }
  }
  EXPECT_THAT(reached,
              testing::IsSupersetOf({"kernel", "cuMemAlloc", "cuMemFree", "cuMemcpyPeerAsync", "cuMemcpyDtoHAsync"}));
}

}  // namespace
}  // namespace heddle::platform
