// What runs at the same time on vendors' devices does so on the CPU. Each kernel gives up after some seconds, and says
// whether it did.
#include <array>
#include <atomic>

#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

using testing::ElementsAre;

constexpr cl_uint patience = 4'000'000'000;

using Overlap = Fixture;

// `v` has a flag that stops it, the turns that were left, and another place for the turns to take.
constexpr const char* search = R"(kernel void k(volatile global uint* v, uint turns) {
                                    const uint all = TURNS;
                                    uint turn = 0;
                                    for (; turn < all / 2 && !v[0]; ++turn) {}
                                    v[1] = all / 2 - turn;
                                  })";

TEST_F(Overlap, AnEnqueueReturnsBeforeALongLaunchEndsHoweverShortEarlierOnesWere) {
  for (const char* turns : {"-DTURNS=turns", "-DTURNS=v[2]"}) {
    std::array<cl_uint, 3> words{0, 0, 2};
    const Memory shared(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof words, words.data(), Checked()));
    const Kernel k = kernel(search, turns);
    for (int launch = 0; launch < 50; ++launch) {
      run(k, {1}, shared, cl_uint{2});
      check(clFinish(queue));
    }
    words[2] = patience;
    run(k, {1}, shared, patience);
    const Memory other = buffer<cl_uint>({1, 0, 0});
    for (int launch = 0; launch < 5000; ++launch) run(k, {1}, other, cl_uint{2});
    std::atomic_ref(words[0]).store(1);
    check(clFinish(queue));
    EXPECT_NE(words[1], 0) << turns;
  }
}

TEST_F(Overlap, ASecondQueueCanStopAKernelThatPollsAFlag) {
  const Memory words = zeros<cl_uint>(3);
  const Kernel k = kernel(search, "-DTURNS=turns");
  set_arguments(k, words, patience);
  const Event running = launch(queue, k, {1});
  std::array<cl_uint, 3> seen{};
  check(clEnqueueReadBuffer(queue, words, CL_FALSE, 0, sizeof seen, seen.data(), 0, nullptr, nullptr));
  ASSERT_TRUE(eventually([&] { return status_of(running) <= CL_RUNNING; }));
  const cl_uint stop = 1;
  check(clEnqueueWriteBuffer(new_queue(), words, CL_TRUE, 0, sizeof stop, &stop, 0, nullptr, nullptr));
  check(clFinish(queue));
  EXPECT_NE(seen[1], 0);
}

TEST_F(Overlap, AGroupForEachComputeUnitRunsAtOnceHoweverShortEarlierLaunchesWere) {
  const Kernel k = kernel(R"(kernel void k(global uint* v, uint patience) {
                               if (get_local_id(0) != 0) return;
                               atomic_inc(v);
                               uint turn = 0;
                               while (turn < patience && atomic_or(v, 0) < get_num_groups(0)) ++turn;
                               if (patience && turn == patience) atomic_inc(v + 1);
                             })");
  const auto units = device_info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  for (int launch = 0; launch < 60; ++launch) {
    const Memory counts = zeros<cl_uint>(2);
    run(k, Range({size_t{units} * 16}, {16}), counts, launch % 20 == 19 ? patience / 4 : 0);
    ASSERT_THAT(read<cl_uint>(counts), ElementsAre(units, 0));
  }
}

}  // namespace
}  // namespace heddle::robustness
