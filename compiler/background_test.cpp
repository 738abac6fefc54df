// What an Executable does in the background, as its users see it.
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <semaphore>
#include <set>
#include <sstream>
#include <thread>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

constexpr double impatient = 1e-12;  // It tunes at the first chance, and still in the background.

// Keeps every thread of the service from taking a job.
class BusyService {
 public:
  BusyService() {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    threads_ = CPU_COUNT(&cores);
    const auto program = build("kernel void k() {}");
    for (int thread = 0; thread < threads_; ++thread) {
      EXPECT_TRUE(program->start_cpu_code({}, TestLaunch(*program, {}, {}).block(), [signals = signals_] {
        signals->begun.release();
        signals->may_end.acquire();
      }));
      signals_->begun.acquire();
    }
  }
  ~BusyService() { signals_->may_end.release(threads_); }

 private:
  struct Signals {
    std::counting_semaphore<> begun{0};
    std::counting_semaphore<> may_end{0};
  };

  const std::shared_ptr<Signals> signals_ = std::make_shared<Signals>();
  int threads_ = 0;
};

class Background : public testing::Test {
 protected:
  static constexpr std::uint32_t items = 1 << 14;
  static constexpr Range range{{items, 1, 1}, {64, 1, 1}};

  // Once every thread is taken, no job is still writing dumps.
  void TearDown() override { const BusyService drained; }

  // Its code takes long enough to make for a test to act meanwhile.
  std::shared_ptr<Executable> large_program() const {
    return build(R"(kernel void k(global uint* p) {
                      uint x = p[get_global_id(0)];
                      #pragma unroll
                      for (uint i = 0; i < 100; ++i) x += p[x % 64] * (i | x) / (x | 1);
                      p[get_global_id(0)] = x + 7;
                    })",
                 {.dump_folder = dumps.path()});
  }
  void start_code_and_let_it_begin(Executable& program, std::function<void()> then = [] {}) {
    ASSERT_TRUE(program.start_cpu_code({}, TestLaunch(program, range, {&words}).block(), std::move(then)));
    ASSERT_TRUE(eventually([&] { return dumps.count("inline.ll") != 0; }));
  }
  static bool gives_seven(Executable& program) {
    Words zeros(64);
    run(program, {{64, 1, 1}, {64, 1, 1}}, {&zeros});
    return zeros[0] == 7;
  }
  static int status_of_child(const std::function<bool()>& succeeds) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);
      std::exit(succeeds() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  const Dumps dumps;
  Words words = Words(items);
  const std::shared_ptr<std::atomic<bool>> has_ended = std::make_shared<std::atomic<bool>>(false);
};

TEST_F(Background, MakesFirstCodeAndMayThenDropTheLastReference) {
  std::shared_ptr<Executable> program = large_program();
  const TestLaunch launch(*program, range, {&words});
  Executable& executable = *program;
  EXPECT_FALSE(executable.has_cpu_code({}, launch.block()));
  ASSERT_TRUE(
      executable.start_cpu_code({}, launch.block(), [&, program = std::move(program), ended = has_ended]() mutable {
        EXPECT_TRUE(program->has_cpu_code({}, launch.block()));
        program.reset();
        *ended = true;
      }));
  EXPECT_TRUE(eventually([&] { return has_ended->load(); }));
}

TEST_F(Background, MakesPtxOnceForALaterCallToFind) {
  const auto program = large_program();
  for (int call = 0; call < 3; ++call) program->start_ptx({}, PtxVariant::plain);
  ASSERT_TRUE(eventually([&] { return dumps.count("kernel.ptx") != 0; }));
  EXPECT_TRUE(program->ptx({}, PtxVariant::plain));
  EXPECT_EQ(dumps.count("kernel.ptx"), 1U);
}

TEST_F(Background, DoesNotHoldUpACallerThatNeedsWhatIsQueued) {
  const auto program = large_program();
  const BusyService busy;
  program->start_ptx({}, PtxVariant::general);
  ASSERT_TRUE(program->start_cpu_code({}, TestLaunch(*program, range, {&words}).block(), [] {}));
  EXPECT_TRUE(program->ptx({}));
  EXPECT_TRUE(gives_seven(*program));
}

TEST_F(Background, MakesNothingForAProgramThatWasReleased) {
  {
    const BusyService busy;
    const auto program = large_program();
    ASSERT_TRUE(program->start_cpu_code({}, TestLaunch(*program, range, {&words}).block(),
                                        [ended = has_ended] { *ended = true; }));
  }
  EXPECT_TRUE(eventually([&] { return has_ended->load(); }));
  EXPECT_EQ(dumps.count("inline.ll"), 0U);
}

TEST_F(Background, FinishesAJobWhoseProgramIsReleasedMeanwhile) {
  start_code_and_let_it_begin(*large_program(), [ended = has_ended] { *ended = true; });
  EXPECT_TRUE(eventually([&] { return has_ended->load(); }));
  EXPECT_EQ(dumps.count("code.o"), 1U);
}

TEST_F(Background, LetsTheProcessExitDuringAJob) {
  const auto program = large_program();
  EXPECT_EQ(status_of_child([&] {
              start_code_and_let_it_begin(*program);
              return true;
            }),
            0);
}

TEST_F(Background, LeavesAChildThatIsForkedDuringAJobAbleToCompile) {
  const auto program = large_program();
  start_code_and_let_it_begin(*program);
  EXPECT_EQ(status_of_child([&] { return gives_seven(*program) && gives_seven(*large_program()); }), 0);
}

TEST_F(Background, ServesAChildThatIsForkedWhileJobsAreQueued) {
  const auto program = large_program();
  const BusyService busy;
  program->start_ptx({}, PtxVariant::general);
  EXPECT_EQ(status_of_child([&] {
              program->start_ptx({}, PtxVariant::general);
              return eventually([&] { return dumps.count("kernel.ptx") != 0; });
            }),
            0);
}

// The lanes of a pack all load the count before any stores it, so it rises by one for each pack.
TEST_F(Background, TunesWhileLaunchesGoOnAndHandsThemTheNewCode) {
  const auto program = build(R"(kernel void k(global float* p, global uint* packs) {
                                  float table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
                                  table[*packs % 8] = p[get_global_id(0)];
                                  p[get_global_id(0)] = table[*packs / 8 % 8] * 3;
                                  ++*packs;
                                })",
                             {.dump_folder = dumps.path(), .tuning_patience = impatient, .always_vectorise = true});
  Words packs(1);
  const TestLaunch launch(*program, range, {&words, &packs});
  const auto packs_run_by = [&](const CpuCode& code) {
    launch.run(code);
    return std::exchange(packs[0], 0);
  };
  const std::uint32_t first_packs = packs_run_by(launch.code());
  CpuCode enqueued_early;
  {
    const BusyService busy;
    enqueued_early = launch.code();
    EXPECT_EQ(packs_run_by(enqueued_early), first_packs);
    EXPECT_EQ(dumps.count("code.o"), 1U);
  }
  ASSERT_TRUE(eventually([&] { return launch.code().entry.runner != enqueued_early.entry.runner; }));
  EXPECT_EQ(dumps.count("code.o"), 2U);
  EXPECT_NE(packs_run_by(enqueued_early), first_packs);
}

TEST_F(Background, TuningKeepsTheResultsOfThreadsThatLaunchAtOnce) {
  const auto program = build(R"(kernel void k(global uint* p, uint n) {
                                  uint sum = get_global_id(0);
                                  for (uint j = 0; j < n; ++j) sum = sum * 3 + 1;
                                  p[get_global_id(0)] = sum;
                                })",
                             {.dump_folder = dumps.path(), .tuning_patience = impatient});
  const auto has_raced = [&] {  // Each report begins with the width of the code's packs.
    std::istringstream reports(dumps.text("width.txt"));
    std::set<std::string> widths;
    for (std::string line; std::getline(reports, line);) widths.insert(line.substr(0, line.find(" work-items")));
    return widths.size() > 1;
  };
  const auto launch_until_tuned = [&](std::uint32_t size) {
    Words expected(size);
    std::ranges::generate(expected, [id = 0U]() mutable { return id++ * 9 + 4; });
    EXPECT_TRUE(eventually([&] {
      Words got(size);
      run(*program, {{size, 1, 1}, {1, 1, 1}}, {&got, 2U});
      EXPECT_TRUE(got == expected) << size;
      return dumps.count("work-item.ll") >= 2 && has_raced();
    }));
  };
  const std::jthread other(launch_until_tuned, 4099);
  launch_until_tuned(4096);
}

}  // namespace
}  // namespace heddle::compiler
