#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <set>

#include "compiler/cache/disk_cache.h"
#include "compiler/testing/runner.h"
#include "support/file_contents.h"

namespace heddle::compiler {
namespace {

namespace fs = std::filesystem;

TEST(Tuning, NeverChangesAResult) {
  const char* source = R"(kernel void k(global float* p, int n) {
                            float sum = get_global_id(0) * 0.001f;
                            for (int j = 0; j < n; ++j) sum += j * 0.1f;
                            p[get_global_id(0)] = sum;
                          })";
  const Dumps dumps;
  const auto program = build(source, {.dump_folder = dumps.path(), .tuning_patience = 0});
  const auto untuned = build(source, {.tuning_patience = 1e6});
  const Range range{{4096, 1, 1}, {64, 1, 1}};
  for (const std::uint32_t n : {12U, 12U, 12U, 12U, 12U, 7U, 12U}) {
    Words expected(4096);
    Words got(4096);
    run(*untuned, range, {&expected, n});
    run(*program, range, {&got, n});
    EXPECT_TRUE(got == expected) << n;
  }
  EXPECT_GT(dumps.count("work-item.ll"), 1U) << "no argument became a constant";
  EXPECT_GT(dumps.count("code.o"), dumps.count("work-item.ll")) << "no vector shape was raced";
}

TEST(Tuning, DoesNotRoundOtherwiseWhereAConstantRevealsAReciprocalRoot) {
  const char* source = R"(kernel void k(global float* p, int n) {
                            float x = get_global_id(0) + 0.5f, power = 1;
                            for (int j = 0; j < n; ++j) power *= x;
                            p[get_global_id(0)] = 1 / (n == 2 ? sqrt(power + 1) : power);
                          })";
  const auto program = build(source, {.tuning_patience = 0});
  Words expected;
  for (std::uint32_t i = 0; i < 4096; ++i) {
    const float x = static_cast<float>(i) + 0.5F;
    const volatile float square = x * x;  // Not fused with the sum.
    expected.push_back(std::bit_cast<std::uint32_t>(1 / std::sqrt(square + 1)));
  }
  for (int launch = 0; launch < 12; ++launch) {
    Words got(4096);
    run(*program, {{4096, 1, 1}, {64, 1, 1}}, {&got, 2U});
    EXPECT_TRUE(got == expected) << launch;
  }
  Words unused;
  EXPECT_FALSE(program->has_cpu_code({}, TestLaunch(*program, {{4096, 1, 1}, {64, 1, 1}}, {&unused, 3U}).block()))
      << "n did not become a constant";
}

TEST(Tuning, ThatFailsLeavesTheCodeInUse) {
  const char* source = R"(kernel void k(global uint* p, uint n) {
                            uint sum = get_global_id(0);
                            for (uint j = 0; j < n; ++j) sum = sum * 3 + 1;
                            p[get_global_id(0)] = sum;
                          })";
  const TemporaryFolder cache;
  const auto entries = [&] { return std::set<fs::path>(fs::directory_iterator(cache.path()), {}); };
  const auto launch_often = [&](double patience) {
    const auto program = build(source, {.cache_folder = cache.path(), .tuning_patience = patience});
    for (int launch = 0; launch < 10; ++launch) {
      Words got(1024);
      run(*program, {{got.size(), 1, 1}, {64, 1, 1}}, {&got, 2U});
      EXPECT_EQ(got[100], (100U * 3 + 1) * 3 + 1);
    }
  };
  launch_often(1e6);
  const std::set<fs::path> untuned = entries();
  launch_often(0);

  // The entries stay valid, but the objects in them cannot be loaded.
  unsigned spoilt = 0;
  for (const fs::path& entry : entries()) {
    std::optional<DiskCache::Fields> fields = DiskCache::decode(entry.filename().string(), contents_of(entry));
    if (untuned.contains(entry) || !fields || !fields->front().starts_with("\177ELF")) continue;
    fields->front() = "no object";
    std::ofstream(entry) << DiskCache::encode(entry.filename().string(), *fields);
    ++spoilt;
  }
  ASSERT_GT(spoilt, 0U);
  launch_often(0);
}

}  // namespace
}  // namespace heddle::compiler
