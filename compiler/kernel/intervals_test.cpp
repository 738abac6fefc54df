// What is proved of a launch before it runs: that its indices do not overflow, and how long it can take.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <climits>
#include <cstring>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

// A launch of `items` work-items, whose body has `i`, `n`, `m` and the buffer `p`.
class Launched {
 public:
  explicit Launched(std::string_view body)
      : program_(build(fmt::format(
            "kernel void k(int n, int m, global int* p) {{ const int i = get_global_id(0); {} }}", body))) {}

  bool indices_fit(std::uint64_t items, int n, int m = 0) const {
    return program_->suits_plain_ptx(KernelId(0), block(items, n, m));
  }
  double most_instructions(int n, int m = 0) const {
    return program_->cpu_code(KernelId(0), block(1, n, m)).most_instructions;
  }

 private:
  std::vector<std::byte> block(std::uint64_t items, int n, int m) const {
    const KernelInfo& kernel = program_->kernels().front();
    const LaunchHeader header{.global_size = {items, 1, 1}, .group_count = {items, 1, 1}};
    std::vector<std::byte> bytes(kernel.block_bytes);
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(&bytes[kernel.arguments[0].offset], &n, sizeof n);
    std::memcpy(&bytes[kernel.arguments[1].offset], &m, sizeof m);
    return bytes;
  }

  std::shared_ptr<Executable> program_;
};

TEST(Indices, FitUpToTheLastValueThatAnIntHolds) {
  const Launched launch("p[i * n + m] = 1;");
  EXPECT_TRUE(launch.indices_fit(1 << 16, 1 << 15, (1 << 15) - 1));
  EXPECT_FALSE(launch.indices_fit(1 << 16, 1 << 15, 1 << 15));
  EXPECT_TRUE(launch.indices_fit(2, -1, INT_MIN + 1));
  EXPECT_FALSE(launch.indices_fit(3, -1, INT_MIN + 1));
}

TEST(Indices, AreFollowedThroughLoopsOfEachKind) {
  for (const char* loop :
       {"for (int j = 0; j < n; ++j) p[j * m] = 1;", "for (int j = n; j >= 0; j -= 3) p[j * m] = 1;",
        "for (int j = 1; j < n; j *= 2) p[j * m] = 1;", "for (int j = n; j > 0; j /= 2) p[j * m] = 1;",
        "for (int j = 0, at = i; j <= n; ++j, at += m) p[at] = 1;"}) {
    const Launched launch(loop);
    EXPECT_TRUE(launch.indices_fit(1, 1 << 14, 1 << 14)) << loop;
    EXPECT_FALSE(launch.indices_fit(1, 1 << 17, 1 << 16)) << loop;
  }
}

TEST(Indices, AreFollowedThroughQuotientsAndClamps) {
  const Launched launch("p[i / n * m + clamp(p[0], 0, n)] = 1;");
  EXPECT_TRUE(launch.indices_fit(1 << 24, 1 << 12, 1 << 12));
  EXPECT_FALSE(launch.indices_fit(1 << 24, 2, 1 << 12));
}

TEST(Indices, ThatAreMeantToWrapOrComeFromDataNeedNoCheck) {
  EXPECT_TRUE(Launched("p[(i * n + m) & 255] = i * n;").indices_fit(1 << 20, INT_MAX, INT_MAX));
  EXPECT_TRUE(Launched("p[p[i] * n] = 1;").indices_fit(1 << 20, INT_MAX));
}

TEST(Work, IsBoundedByTheLoopsArguments) {
  const Launched nested("for (int a = 0; a < n; ++a) for (int b = 0; b < m; ++b) p[a] += p[b];");
  EXPECT_THAT(nested.most_instructions(1000, 1000), testing::AllOf(testing::Gt(1e6), testing::Lt(1e8)));
  EXPECT_LT(nested.most_instructions(2, 2), 1e3);
  EXPECT_LT(Launched("for (uint s = n; s > 0; s >>= 1) p[s] = 1;").most_instructions(INT_MAX), 1e3);
}

TEST(Work, HasNoUsefulBoundIfDataDecidesIt) {
  for (const char* loop : {"for (int a = 0; a < p[0]; ++a) p[a + 1] = a;", "while (p[n]) n = p[n];",
                           "for (int a = 0; a < n; a += m) p[a] += 1;"})
    EXPECT_GT(Launched(loop).most_instructions(1, 0), 1e9) << loop;
}

}  // namespace
}  // namespace heddle::compiler
