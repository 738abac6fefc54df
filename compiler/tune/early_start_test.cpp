// Code that is there before a launch asks for it: guessed, general, or recalled from an earlier run.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <cstring>
#include <filesystem>

#include "compiler/testing/runner.h"
#include "support/file_contents.h"

namespace heddle::compiler {
namespace {

class EarlyStart : public testing::Test {
 protected:
  // Each work-item takes its mirror image's value in the group, after n steps.
  static constexpr const char* mirror = R"(kernel void k(global uint* p, uint n) {
                                             local uint shared[256];
                                             uint x = get_global_id(0), me = get_local_id(0);
                                             for (uint j = 0; j < n; ++j) x = x * x + 1;
                                             shared[me] = x;
                                             barrier(CLK_LOCAL_MEM_FENCE);
                                             p[get_global_id(0)] = shared[get_local_size(0) - 1 - me];
                                           })";
  static constexpr const char* increment = "kernel void k(global uint* p, uint n) { p[get_global_id(0)] += n; }";

  std::shared_ptr<Executable> start(std::string_view source, double patience = 1e6, const char* options = "") const {
    return build(source, {.cache_folder = cache.path(), .tuning_patience = patience, .starts_early = true}, options);
  }
  static Range groups_of(std::uint64_t size, std::uint64_t groups = 3) { return {{size * groups, 1, 1}, {size, 1, 1}}; }
  static bool has_code(Executable& program, const Range& range, std::uint32_t n = 2) {
    Words unused;
    return program.has_cpu_code({}, TestLaunch(program, range, {&unused, n}).block());
  }
  static void check_mirror(Executable& program, const Range& range, std::uint32_t n = 2) {
    Words got(range.global[0]);
    run(program, range, {&got, n});
    const auto size = static_cast<std::uint32_t>(range.local[0]);
    for (std::uint32_t i = 0; i < got.size(); i += n > 100 ? 97 : 1) {
      std::uint32_t x = i - i % size + size - 1 - i % size;
      for (std::uint32_t j = 0; j < n; ++j) x = x * x + 1;
      ASSERT_EQ(got[i], x) << i << " in groups of " << size;
    }
  }
  std::size_t objects() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        std::filesystem::directory_iterator(cache.path()),
        [](const auto& entry) { return contents_of(entry.path()).find("\177ELF") != std::string::npos; }));
  }

  static constexpr std::uint32_t long_loop = 1 << 22;
  const TemporaryFolder cache;
};

TEST_F(EarlyStart, GuessesCodeThatServesLaunchesOfAnySize) {
  const auto program = start(increment);
  program->expect_launches();
  ASSERT_TRUE(eventually([&] { return has_code(*program, groups_of(1, (1 << 24) + 1)); }));
  for (const std::uint64_t items : {1U, 37U, 1024U, 100'001U}) {
    EXPECT_TRUE(has_code(*program, groups_of(1, items)));
    Words got(items + 1);
    run(*program, groups_of(1, items), {&got, 5U});
    EXPECT_EQ(std::ranges::count(got, 5U), std::ssize(got) - 1);
  }
}

TEST_F(EarlyStart, GuessesOnlyTheKernelsOfALibraryThatAreAskedFor) {
  std::string source = increment;
  for (int i = 0; i < 20; ++i) source += fmt::format("kernel void k{0}(global uint* p) {{ *p = {0}; }}", i);
  const auto program = start(source);
  program->expect_launches();
  program->expect_launches(KernelId(20));
  program->expect_launches(KernelId(0));
  const auto has_code_of = [&](KernelId kernel) {
    Words unused;
    return program->has_cpu_code(kernel, TestLaunch(*program, groups_of(64, 1024), {&unused, 2U}).block());
  };
  ASSERT_TRUE(eventually([&] { return has_code_of(KernelId(0)) && has_code_of(KernelId(20)); }));
  EXPECT_FALSE(has_code_of(KernelId(1)));
}

TEST_F(EarlyStart, MakesOtherKernelsCodeForTheLocalSizeOfALaunch) {
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1)
    GTEST_SKIP() << "there is no spare core";
  std::string twin = mirror;
  const auto program = start(mirror + twin.replace(twin.find("k("), 1, "twin"));
  program->expect_launches();
  const Range range = groups_of(128, 1024);
  check_mirror(*program, range);
  Words unused;
  const TestLaunch long_launch(*program, range, {&unused, long_loop});
  EXPECT_TRUE(eventually([&] { return program->has_cpu_code(KernelId(1), long_launch.block()); }));
}

// Only in groups of 32 or fewer does a work-item read what another of its own sub-group has written.
TEST_F(EarlyStart, NeverSubstitutesForCodeThatRunsInLockStep) {
  const auto program = start(R"(kernel void k(global uint* p, uint n) {
                                  local uint shared[1024];
                                  uint me = get_local_id(0);
                                  shared[me] = me + 1;
                                  p[get_global_id(0)] = shared[(me + get_local_size(0) / 2) % get_local_size(0)];
                                })");
  for (const std::uint32_t size : {32U, 16U, 8U}) {
    Words got(size);
    run(*program, groups_of(size, 1), {&got, 0U});
    for (std::uint32_t me = 0; me < size; ++me) ASSERT_EQ(got[me], (me + size / 2) % size + 1) << size;
  }
}

TEST_F(EarlyStart, MakesNoCodeForEachLocalSizeOfBriefLaunches) {
  const auto program = start(mirror);
  check_mirror(*program, groups_of(64));
  for (const std::uint64_t size : {1U, 5U, 24U, 100U, 256U}) {
    EXPECT_TRUE(has_code(*program, groups_of(size)));
    check_mirror(*program, groups_of(size));
  }
  EXPECT_EQ(objects(), 1U);
  EXPECT_FALSE(has_code(*program, groups_of(128), long_loop)) << "a long launch should wait for its own code";
}

TEST_F(EarlyStart, MakesCodeForALocalSizeOnceItIsEarned) {
  const auto program = start(mirror);
  program->expect_launches();
  ASSERT_TRUE(eventually([&] { return has_code(*program, groups_of(40)); }));
  EXPECT_FALSE(has_code(*program, groups_of(40), long_loop));
  EXPECT_TRUE(eventually([&] {
    check_mirror(*program, groups_of(40, 50));
    return has_code(*program, groups_of(40), long_loop);
  }));
}

// The lanes of a pack all load the count before any stores it, so it rises by one for each pack.
TEST_F(EarlyStart, HandsALaunchThatWasEnqueuedWithGeneralCodeItsOwn) {
  const char* source = R"(kernel void k(global float* p, global uint* packs, uint n) {
                            float x = get_local_id(0);
                            for (uint j = 0; j < n; ++j) x = x * 0.5f + 1;
                            p[get_global_id(0)] = x;
                            ++*packs;
                          })";
  const auto program = start(source);
  Words words(1024);
  Words packs(1);
  const TestLaunch launch(*program, groups_of(256, 4), {&words, &packs, 20U});
  program->expect_launches();
  ASSERT_TRUE(eventually([&] { return program->has_cpu_code({}, launch.block()); }));
  const CpuCode enqueued = launch.code();
  const auto packs_run = [&] {
    launch.run(enqueued);
    return std::exchange(packs[0], 0);
  };
  const std::uint32_t general_packs = packs_run();
  run(*build(source), groups_of(256, 4), {&words, &packs, 20U});
  const std::uint32_t own_packs = std::exchange(packs[0], 0);
  if (own_packs == general_packs) GTEST_SKIP() << "on this processor, both have packs of one width";
  EXPECT_TRUE(eventually([&] { return packs_run() == own_packs; }));
}

TEST_F(EarlyStart, NeverSubstitutesCodeThatMayRoundOtherwise) {
  const auto program =
      start("kernel void k(global float* p, uint n) { p[get_global_id(0)] /= get_local_id(0) + 1.5f; }", 1e6,
            "-cl-fast-relaxed-math");
  Words words(1024);
  for (const std::uint64_t size : {64U, 16U}) run(*program, groups_of(size), {&words, 2U});
  EXPECT_FALSE(has_code(*program, groups_of(32)));
}

TEST_F(EarlyStart, LoadsWhatTheLastRunUsedBeforeAnyLaunch) {
  const Range range = groups_of(128, 1024);
  check_mirror(*start(mirror), range);
  const std::size_t made = objects();
  const auto program = start(mirror);
  EXPECT_FALSE(has_code(*program, range, long_loop));
  program->expect_launches();
  EXPECT_TRUE(eventually([&] { return has_code(*program, range, long_loop); }));
  check_mirror(*program, range);
  EXPECT_EQ(objects(), made);
}

TEST_F(EarlyStart, RecallsTheCodeThatSuitedTheNumberOfCores) {
  const char* source =
      "kernel void k(global uint* p, uint n) { for (uint j = 0; j < p[0]; ++j) p[get_global_id(0) + 1] *= j; }";
  Words words(64);
  const auto block_for_one_core = [&](Executable& program) {
    const TestLaunch launch(program, groups_of(1, 32), {&words, 0U});
    std::vector block(launch.block().begin(), launch.block().end());
    const std::uint32_t cores = 1;
    std::memcpy(&block[offsetof(LaunchHeader, cores)], &cores, sizeof cores);
    return block;
  };
  const auto first = start(source);
  first->cpu_code({}, block_for_one_core(*first));
  const auto later = start(source);
  later->expect_launches();
  EXPECT_TRUE(eventually([&] { return later->has_cpu_code({}, block_for_one_core(*later)); }));
  EXPECT_EQ(objects(), 1U);
}

TEST_F(EarlyStart, BeginsALaterRunWithTheTunedCode) {
  const char* source = R"(kernel void k(global uint* p, uint n) {
                            uint sum = get_global_id(0);
                            for (uint j = 0; j < n; ++j) sum = sum * 3 + 1;
                            p[get_global_id(0)] = sum;
                          })";
  const Range range = groups_of(1, 1 << 14);
  Words words(range.global[0]);
  const auto code_for = [&](Executable& program, std::uint32_t n) {
    return TestLaunch(program, range, {&words, n}).code().entry;
  };
  const auto first = start(source, 0);
  for (int launch = 0; launch < 200; ++launch) run(*first, range, {&words, 2U});
  const std::size_t made = objects();

  const auto later = start(source);
  EXPECT_EQ(code_for(*later, 2).part_items, code_for(*first, 2).part_items);
  run(*later, range, {&words, 2U});
  EXPECT_EQ(words[100], (100U * 3 + 1) * 3 + 1);
  EXPECT_EQ(objects(), made);
  EXPECT_NE(code_for(*later, 2).runner, code_for(*later, 3).runner) << "n was not a constant";

  const auto impatient = start(source, 0);
  const CpuRunner* winner = code_for(*impatient, 2).runner;
  for (int launch = 0; launch < 20; ++launch) {
    run(*impatient, range, {&words, 2U});
    ASSERT_EQ(code_for(*impatient, 2).runner, winner) << "a race was run again";
  }
}

}  // namespace
}  // namespace heddle::compiler
