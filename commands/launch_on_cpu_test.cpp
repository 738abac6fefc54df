// What a launch on the CPU tells the scheduler of its time.
#include <gtest/gtest.h>

#include "runtime/memory/pages.h"
#include "tests/rigs/launches.h"

namespace heddle::commands {
namespace {

TEST(LaunchOnCpu, IsNotTimedWithThePageFaultsOfItsResults) {
  using namespace std::chrono_literals;
  constexpr std::size_t items = 17 << 20;
  runtime::Models models(std::vector<std::string>{"host", "another"});
  const Ref<Program> program = build_watched("kernel void k(global int* a) { a[get_global_id(0)] = 1; }",
                                             SimdLimit::none, {.nodes = 2, .models = &models});
  const Ref<runtime::Handle> fresh = runtime::Handle::allocate(4 * items);
  const Ref<Launch> whole = launch_of(*program, {{items, 1, 1}, {64, 1, 1}}, {runtime::Slice{{*fresh, 0}, 4 * items}});
  const auto pretend_to_run = [](const runtime::Work& work, Duration time) {
    const std::unique_ptr<runtime::CpuRun> run = work.on_cpu();
    run->plan();
    run->learn(time, true);
  };

  const auto cut = whole->cut({});
  const std::span trials_bytes(fresh->host(), fresh->size() / 64);
  ASSERT_TRUE(runtime::lacks_pages(trials_bytes));
  pretend_to_run(*cut->piece({0, cut->slabs() / 64}), 100us);
  EXPECT_FALSE(runtime::lacks_pages(trials_bytes));

  pretend_to_run(*whole, 1s);
  EXPECT_LT(whole->expected_on(runtime::host_node), 10ms);
  for (int run = 0; run < 10; ++run) pretend_to_run(*whole, 1s);
  EXPECT_GT(whole->expected_on(runtime::host_node), 900ms);
}

}  // namespace
}  // namespace heddle::commands
