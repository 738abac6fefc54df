#include "icd/core/region.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace heddle::icd {
namespace {

TEST(Region, TwoOverlapExactlyWhenTheyShareAByte) {
  constexpr std::size_t bytes = 512;
  const std::array<std::byte, bytes> memory{};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  const auto make = [&] {
    const BoxSize size{1 + random() % 4, 1 + random() % 4, 1 + random() % 3};
    const std::size_t row = size[0] + random() % 12;
    return Region{Location(&memory[random() % 64]), {row, row * size[1] + random() % 40}, size};
  };
  const auto bytes_of = [&](const Region& region) {
    std::bitset<bytes> set;
    const auto start = static_cast<std::size_t>(region.start.host() - memory.data());
    for (std::size_t z = 0; z < region.size[2]; ++z)
      for (std::size_t y = 0; y < region.size[1]; ++y)
        for (std::size_t x = 0; x < region.size[0]; ++x)
          set.set(start + x + y * region.pitches.row + z * region.pitches.slice);
    return set;
  };
  for (int round = 0; round < 20000; ++round) {
    const Region a = make(), b = make();
    ASSERT_EQ(overlap(a, b), (bytes_of(a) & bytes_of(b)).any()) << "round " << round;
  }
}

}  // namespace
}  // namespace heddle::icd
