#include "compiler/service/service.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <semaphore>

#include "compiler/service/fork.h"

namespace heddle::compiler {
namespace {

class CompileService : public testing::Test {
 protected:
  // Jobs may still be returning when a test ends, so they hold this.
  struct Signals {
    std::counting_semaphore<> begun{0};
    std::counting_semaphore<> may_end{0};
    std::counting_semaphore<> ended{0};
  };

  CompileService() { jobs->belong_to(jobs); }

  void start_a_job_that_waits(Priority priority) {
    ASSERT_TRUE(jobs->start(priority, [signals = signals] {
      signals->begun.release();
      signals->may_end.acquire();
    }));
  }
  void occupy_every_thread() {
    for (unsigned thread = 0; thread < service_threads(); ++thread) start_a_job_that_waits(Priority::first_code);
    for (unsigned thread = 0; thread < service_threads(); ++thread) signals->begun.acquire();
  }
  void start(Priority priority, std::function<void()> work) {
    ASSERT_TRUE(jobs->start(priority, std::move(work), [signals = signals] { signals->ended.release(); }));
  }

  std::shared_ptr<Jobs> jobs = std::make_shared<Jobs>();
  const std::shared_ptr<Signals> signals = std::make_shared<Signals>();
};

TEST_F(CompileService, HasAThreadForEachCoreAndTakesTheMostUrgentJobFirst) {
  occupy_every_thread();
  std::string order;
  start(Priority::tuning, [&] { order += "tuning "; });
  start(Priority::ptx, [&] { order += "ptx "; });
  start(Priority::first_code, [&] { order += "first "; });
  start(Priority::first_code, [&] { order += "second "; });
  signals->may_end.release();
  for (int job = 0; job < 4; ++job) signals->ended.acquire();
  EXPECT_EQ(order, "first second ptx tuning ");
  signals->may_end.release(service_threads() - 1);
}

TEST_F(CompileService, KeepsAThreadFromTuningForFirstCode) {
  if (service_threads() == 1) GTEST_SKIP() << "there is one core";
  for (unsigned thread = 0; thread < service_threads(); ++thread) start_a_job_that_waits(Priority::tuning);
  for (unsigned thread = 1; thread < service_threads(); ++thread) signals->begun.acquire();
  start(Priority::first_code, [] {});
  signals->ended.acquire();
  EXPECT_FALSE(signals->begun.try_acquire());
  signals->may_end.release(service_threads());
  signals->begun.acquire();
}

TEST_F(CompileService, NeverKeepsFirstCodeWaitingForCodeThatMayNotBeNeeded) {
  for (unsigned thread = 0; thread < service_threads(); ++thread) {
    start_a_job_that_waits(Priority::next_code);
    signals->begun.acquire();
  }
  start(Priority::first_code, [] {});
  signals->ended.acquire();
  signals->may_end.release(service_threads());
}

TEST_F(CompileService, RunsAJobWithSignalsBlockedAndGoesOnIfItThrows) {
  sigset_t blocked{};
  start(Priority::ptx, [&] {
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
    throw std::runtime_error("no code");
  });
  signals->ended.acquire();
  EXPECT_EQ(sigismember(&blocked, SIGINT), 1);
}

TEST_F(CompileService, SkipsCancelledWorkAndStillCallsWhatFollowsIt) {
  occupy_every_thread();
  bool has_run = false;
  start(Priority::tuning, [&] { has_run = true; });
  jobs->cancel();
  signals->may_end.release(service_threads());
  signals->ended.acquire();
  EXPECT_FALSE(has_run);
}

TEST_F(CompileService, KeepsTheOwnerAliveWhileItsJobRuns) {
  start(Priority::ptx, [signals = signals] {
    signals->begun.release();
    signals->may_end.acquire();
  });
  signals->begun.acquire();
  const std::weak_ptr<Jobs> owner = std::exchange(jobs, nullptr);
  EXPECT_FALSE(owner.expired());
  signals->may_end.release();
  signals->ended.acquire();
  EXPECT_TRUE(owner.expired());
}

TEST(Claims, AreFreeInAForkedChild) {
  Claim claim;
  ASSERT_TRUE(claim.take());
  const pid_t child = fork();
  if (child == 0) _exit(!claim.is_taken() && claim.take() && !claim.take() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(claim.take());
}

}  // namespace
}  // namespace heddle::compiler
