// What the tiler spends, and when. The work is made up: it says how long it takes, and is never run.
#include "commands/tiling/tiler.h"

#include <gtest/gtest.h>

#include <deque>

#include "commands/tiling/ledger.h"

namespace heddle::commands {
namespace {

using namespace std::chrono_literals;

// Updates each byte of an array.
class Sweep final : public runtime::Work {
 public:
  Sweep(runtime::Handle& array, Duration time, std::uint64_t& evaluations)
      : all_{{array, 0}, array.size()}, time_(time), evaluations_(evaluations) {
    add_access(all_, runtime::Mode::update);
    traits.divisible_items = static_cast<double>(array.size());
  }

  std::optional<Duration> expected_on(runtime::NodeId) const override { return time_; }
  std::unique_ptr<runtime::CpuRun> on_cpu() const override { return std::make_unique<Idle>(); }
  std::shared_ptr<const runtime::Cut> cut(runtime::CutGoal) const override { return std::make_shared<Bytes>(*this); }

 private:
  struct Idle final : runtime::CpuRun {
    runtime::CpuPlan plan() override { return {}; }
    void run(Range, runtime::Core) override {}
  };

  struct Bytes final : runtime::Cut {
    explicit Bytes(const Sweep& sweep) : sweep(sweep) {}

    std::uint64_t slabs() const override { return sweep.all_.bytes; }
    runtime::Operands operands() const override { return {{sweep.all_, true}}; }
    std::vector<runtime::OperandAccess> accesses(Range slabs) const override {
      ++sweep.evaluations_;
      return {{0, slabs, runtime::Mode::update}};
    }
    std::string key() const override { return "sweep;"; }
    runtime::WorkPtr piece(Range) const override { return {}; }

    const Sweep& sweep;
  };

  const runtime::Slice all_;
  const Duration time_;
  std::uint64_t& evaluations_;
};

class TilerTest : public testing::Test {
 protected:
  // Four sweeps, each of which takes one core so long, over one array or over one each.
  Tiler::Jobs window(Duration time, bool shares_array = true) {
    window_.clear();
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      runtime::Job& job = jobs_.emplace_back();
      job.work = make_ref<Sweep>(*arrays_[shares_array ? 0 : index], time, evaluations);
      window_.push_back(&job);
    }
    return window_;
  }

  // Null if it has yet to be tiled after many more rounds than should be needed.
  runtime::WorkPtr repeat_until_tiled(Tiler::Jobs jobs, std::uint32_t cores) {
    for (int round = 0; round < 5000; ++round)
      if (runtime::WorkPtr chain = tiler.group(jobs, cores).work) return chain;
    return {};
  }

  Tiler tiler{Tiling::when_it_pays};
  std::uint64_t evaluations = 0;

 private:
  static Ref<runtime::Handle> new_array() { return runtime::Handle::allocate(64 << 20); }

  std::array<Ref<runtime::Handle>, 4> arrays_{new_array(), new_array(), new_array(), new_array()};
  std::deque<runtime::Job> jobs_;
  std::vector<const runtime::Job*> window_;
};

TEST_F(TilerTest, PlansAChainOnlyOnceItHasMissedMoreThanAPlanCosts) {
  const Tiler::Jobs jobs = window(500us);
  const Tiler::Group first = tiler.group(jobs, 2);
  EXPECT_FALSE(first.work);
  EXPECT_EQ(first.count, jobs.size());
  EXPECT_EQ(evaluations, 0U);
  EXPECT_TRUE(repeat_until_tiled(jobs, 2));
}

TEST_F(TilerTest, ManyCoresLeaveLessTimeToSaveAndSoPlanLater) {
  EXPECT_FALSE(tiler.group(window(6ms), 32).work);
  EXPECT_EQ(evaluations, 0U);
  tiler.group(window(6ms), 1);
  EXPECT_GT(evaluations, 0U);
}

TEST_F(TilerTest, NeverPlansWhereTilesCouldSaveNothing) {
  EXPECT_FALSE(repeat_until_tiled(window(6ms, false), 2)) << "no byte is used twice";
  EXPECT_FALSE(repeat_until_tiled(window(100us), 2)) << "only a slice can be used in that time";
  EXPECT_FALSE(repeat_until_tiled(window(6ms), 128)) << "the cores' caches hold it all";
  EXPECT_EQ(evaluations, 0U);
}

TEST_F(TilerTest, StopsTilingAChainThatIsSlowerForItAndTriesAgainLater) {
  const Tiler::Jobs jobs = window(6ms);
  const runtime::WorkPtr chain = repeat_until_tiled(jobs, 2);
  ASSERT_TRUE(chain);
  for (int run = 0; run < 3; ++run) chain->on_cpu()->learn(30ms, false);
  EXPECT_FALSE(tiler.group(jobs, 2).work);
  EXPECT_TRUE(repeat_until_tiled(jobs, 2));
}

TEST_F(TilerTest, ForeseesTheSavingThatChainsHaveShown) {
  EXPECT_EQ(tiler.likely_saving(window(6ms, false), 1), 0);
  const Tiler::Jobs jobs = window(6ms);
  EXPECT_NEAR(tiler.likely_saving(jobs, 1), 0.75, 0.01);
  const runtime::WorkPtr chain = repeat_until_tiled(jobs, 1);
  ASSERT_TRUE(chain);
  for (int run = 0; run < 1000; ++run) chain->on_cpu()->learn(18ms, false);
  EXPECT_NEAR(tiler.likely_saving(jobs, 1), 0.25, 0.07);
}

TEST(TilingLedger, GivesNothingInAdvanceOrWhileAPlanIsUnpaid) {
  TilingLedger ledger;
  EXPECT_EQ(ledger.allowance(0s), 0s);
  ledger.spend(10ms);
  EXPECT_EQ(ledger.allowance(1s), 0s);
  TilingLedger::Account account;
  ledger.note_tiled(account, 50ms, 80ms, 30ms);
  EXPECT_GT(ledger.allowance(0s), 0s);
  EXPECT_LT(ledger.allowance(0s), 40ms);
}

TEST(TilingLedger, SpendsASmallShareOnChainsThatNeverComeAgain) {
  TilingLedger ledger;
  Duration spent{};
  for (int chain = 0; chain < 1000; ++chain) {
    if (ledger.allowance(4ms) > 5ms) {
      ledger.spend(5ms);
      spent += 5ms;
    }
    ledger.note_lost(4ms);
  }
  EXPECT_GT(spent, 0ms);
  EXPECT_LT(spent, 4000ms / 25);
}

}  // namespace
}  // namespace heddle::commands
