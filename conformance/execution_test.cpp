// How an NDRange runs: ids, work-groups, barriers, local memory, atomics and arguments.
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using Execution = Fixture;

TEST_F(Execution, EveryWorkItemRunsOnce) {
  const Memory values = buffer<cl_int>({1, 2, 3});
  run(kernel("kernel void k(global int* v, int n) { v[get_global_id(0)] += n; }"), {3}, values, 10);
  EXPECT_THAT(read<cl_int>(values), testing::ElementsAre(11, 12, 13));
}

}  // namespace
}  // namespace heddle::conformance
