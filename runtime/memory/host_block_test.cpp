#include "runtime/memory/host_block.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

namespace heddle::runtime {
namespace {

TEST(HostBlock, BlocksOfOneSizeAreAlignedWholeAndStartAtDifferentPlacesInAPage) {
  for (const std::size_t bytes : {std::size_t{1} << 16, std::size_t{1} << 21, (std::size_t{1} << 21) + 1}) {
    std::vector<HostBlock> blocks;
    std::set<std::uintptr_t> offsets;
    for (int count = 0; count < 8; ++count) {
      const HostBlock& block = blocks.emplace_back(bytes);
      std::fill_n(block.data(), bytes, std::byte{1});
      const auto address = reinterpret_cast<std::uintptr_t>(block.data());
      EXPECT_EQ(address % HostBlock::alignment, 0);
      offsets.insert(address % 4096);
    }
    EXPECT_EQ(offsets.size(), blocks.size());
  }
}

TEST(HostBlock, AnImpossibleSizeThrows) {
  EXPECT_THROW(HostBlock(std::size_t{1} << 60), std::bad_alloc);
  EXPECT_THROW(HostBlock(SIZE_MAX), std::bad_alloc);
}

}  // namespace
}  // namespace heddle::runtime
