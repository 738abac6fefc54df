#include "icd/core/nd_range.h"

#include <gtest/gtest.h>

namespace heddle::icd {
namespace {

using compiler::Extent;

TEST(LocalSize, RowsFillRegistersWhereTheRangeAllows) {
  EXPECT_EQ(choose_local_size({1 << 20, 1, 1}), (Extent{256, 1, 1}));
  EXPECT_EQ(choose_local_size({1920, 1080, 1}), (Extent{192, 1, 1}));
  EXPECT_EQ(choose_local_size({2000, 1, 1}), (Extent{80, 1, 1}));
  EXPECT_EQ(choose_local_size({1000, 1, 1}), (Extent{250, 1, 1}));
  EXPECT_EQ(choose_local_size({32, 32, 32}), (Extent{32, 8, 1}));
  EXPECT_EQ(choose_local_size({2 * 509, 1, 1}), (Extent{1018, 1, 1}));
}

TEST(LocalSize, BlocksFillWarpsAndMultiprocessors) {
  EXPECT_EQ(choose_block_size({1 << 20, 1, 1}, 100, true), (Extent{256, 1, 1}));
  EXPECT_EQ(choose_block_size({4096, 1, 1}, 100, true), (Extent{64, 1, 1}));
  EXPECT_EQ(choose_block_size({1920, 1080, 1}, 100, true), (Extent{64, 4, 1}));
  EXPECT_EQ(choose_block_size({1'000'003, 1, 1}, 100, true), (Extent{1, 1, 1}));
  EXPECT_EQ(choose_block_size({1'000'003, 1, 1}, 100, false), (Extent{256, 1, 1}));
  EXPECT_EQ(choose_block_size({3, 100'003, 1}, 100, false), (Extent{3, 85, 1}));
}

TEST(LocalSize, AlwaysDividesTheRangeWithinTheLimits) {
  for (std::uint64_t x = 1; x < 2100; ++x)
    for (const std::uint64_t y : {1U, 7U, 360U, 1031U}) {
      const Extent global{x, y, 256};
      for (const Extent& local : {choose_local_size(global), choose_block_size(global, 2000, true)}) {
        ASSERT_LE(local[0] * local[1] * local[2], platform::gpu_group_limits.items);
        for (std::size_t i = 0; i < 3; ++i)
          ASSERT_TRUE(global[i] % local[i] == 0 && local[i] <= platform::gpu_group_limits.sizes[i]);
      }
    }
}

}  // namespace
}  // namespace heddle::icd
