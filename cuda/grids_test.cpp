#include "cuda/grids.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace heddle::cuda {
namespace {

using testing::ElementsAre;

constexpr compiler::Extent cuda_limits{2147483647, 65535, 65535};

TEST(Grids, AUniformLaunchWithinTheLimitsIsOneGrid) {
  EXPECT_THAT(cut_into_grids({.global_size = {64, 8, 1}, .local_size = {16, 2, 1}}, cuda_limits),
              ElementsAre(Grid{{0, 0, 0}, {4, 4, 1}, {16, 2, 1}}));
}

TEST(Grids, ADimensionPastItsLimitIsCut) {
  EXPECT_THAT(cut_into_grids({.global_size = {1, 140000, 1}, .local_size = {1, 2, 1}}, cuda_limits),
              ElementsAre(Grid{{0, 0, 0}, {1, 65535, 1}, {1, 2, 1}}, Grid{{0, 65535, 0}, {1, 4465, 1}, {1, 2, 1}}));
}

TEST(Grids, SmallerLastGroupsGetGridsOfTheirOwn) {
  EXPECT_THAT(cut_into_grids({.global_size = {10, 5, 1}, .local_size = {4, 2, 1}}, cuda_limits),
              ElementsAre(Grid{{0, 0, 0}, {2, 2, 1}, {4, 2, 1}}, Grid{{2, 0, 0}, {1, 2, 1}, {2, 2, 1}},
                          Grid{{0, 2, 0}, {2, 1, 1}, {4, 1, 1}}, Grid{{2, 2, 0}, {1, 1, 1}, {2, 1, 1}}));
}

TEST(Grids, AnEmptyRangeHasNone) {
  EXPECT_THAT(cut_into_grids({.global_size = {8, 0, 1}}, cuda_limits), testing::IsEmpty());
}

}  // namespace
}  // namespace heddle::cuda
