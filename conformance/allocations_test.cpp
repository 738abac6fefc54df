// Once a program is under way, its commands take nothing from the heap. This program has its own malloc, to count with.
#include <atomic>
#include <cstdlib>

#include "conformance/harness/harness.h"

namespace {

std::atomic<std::size_t> allocations = 0;  // By any thread.

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own.
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* calloc(std::size_t count, std::size_t bytes) noexcept { return ++allocations, __libc_calloc(count, bytes); }
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)

namespace heddle::conformance {
namespace {

class Allocations : public Fixture {
 public:
  static constexpr size_t turns = 100;

  // The fewest in any round of calls, since the first rounds fill Heddle's stocks, and some later ones tune a kernel.
  size_t fewest_in_a_round(const std::function<void(size_t)>& call) const {
    size_t fewest = SIZE_MAX;
    for (size_t round = 0; round < 300 && fewest != 0; ++round) {
      const size_t before = allocations;
      for (size_t turn = 0; turn < turns; ++turn) call(round * turns + turn);
      check(clFinish(queue));
      fewest = std::min(fewest, allocations - before);
    }
    return fewest;
  }

  void launch_on(cl_mem to, cl_mem from, size_t items, const std::vector<cl_event>& waits = {},
                 cl_event* event = nullptr) const {
    set_arguments(add, to, from, from, from, from, from);
    check(clEnqueueNDRangeKernel(queue, add, 1, nullptr, &items, nullptr, static_cast<cl_uint>(waits.size()),
                                 waits.empty() ? nullptr : waits.data(), event));
  }

  Kernel add = kernel(R"(typedef global uint* In;
    kernel void k(In to, In a, In b, In c, In d, In e) { to[get_global_id(0)] += *a + *b + *c + *d + *e; })");
  Memory one = zeros<cl_uint>(1 << 16);
  Memory other = zeros<cl_uint>(1 << 16);
};

TEST_F(Allocations, AreCountedInsideHeddle) {
  EXPECT_GE(fewest_in_a_round([&](size_t) { const Memory made = clCreateBuffer(context, 0, 4, nullptr, Checked()); }),
            turns);
}

TEST_F(Allocations, NoneForLaunchesOnOneCoreOrOnAll) {
  for (const size_t items : {1U, 1U << 16})
    EXPECT_EQ(fewest_in_a_round([&](size_t) { launch_on(one, other, items); }), 0U) << items << " work-items";
}

TEST_F(Allocations, NoneForEventsAndWaitsInEitherKindOfQueue) {
  for (const cl_command_queue_properties flags : {0U, unsigned{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}}) {
    queue = new_queue(flags);
    Event last = marker(queue);
    std::vector<cl_event> waits(1);
    const auto launch_and_wait = [&](size_t turn) {
      const Event before = std::exchange(last, {});
      waits[0] = before;
      launch_on(one, other, 64, waits, last.out());
      if (turn % 10 == 0) check(clWaitForEvents(1, last.list()));
    };
    EXPECT_EQ(fewest_in_a_round(launch_and_wait), 0U) << "flags " << flags;
  }
}

TEST_F(Allocations, NoneForCopiesFillsAndLaunchesOverManySubBuffers) {
  const auto parts = tabulate<Memory>(500, [&](size_t part) { return sub_buffer(one, part * base_alignment(), 4); });
  const auto commands = [&](size_t turn) {
    const Memory& part = parts[turn % parts.size()];
    check(clEnqueueFillBuffer(queue, part, &turn, 4, 0, 4, 0, nullptr, nullptr));
    launch_on(part, other, 1);
    check(clEnqueueCopyBuffer(queue, part, other, 0, 0, 4, 0, nullptr, nullptr));
  };
  EXPECT_EQ(fewest_in_a_round(commands), 0U);
}

}  // namespace
}  // namespace heddle::conformance
