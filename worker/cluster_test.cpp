// Runs under `heddle run` on three ranks, whose workers have 16 MiB each. Each test is a process of the program.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <latch>
#include <random>

#include "platform/hardware.h"
#include "platform/platform.h"
#include "tests/rigs/process.h"
#include "tests/rigs/queue.h"
#include "tests/rigs/stencil.h"

namespace heddle::platform {
namespace {

using runtime::Handle;
using runtime::Mode;
using runtime::State;
using Values = Stencil::Values;

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::size_t word = sizeof(std::uint32_t);
constexpr std::size_t words = mebibyte / word;

// Buffers of a mebibyte, beside the values that they should hold.
class Buffers {
 public:
  static const TestCode& code() {
    static const TestCode made(R"(
      kernel void mix(global const uint* from, global uint* to) { size_t i = get_global_id(0); to[i] = to[i] * 5 + from[i]; })");
    return made;
  }

  explicit Buffers(std::size_t count) : model_(count, Values(words)) {
    for (Values& values : model_) {
      std::iota(values.begin(), values.end(), static_cast<std::uint32_t>(handles_.size() * words));
      let_other_hosts_keep(*handles_.emplace_back(Handle::allocate_copy(std::as_bytes(std::span(values)))));
    }
  }

  struct Part {
    std::size_t buffer;
    std::size_t first = 0;
    std::size_t count = words;
  };

  void mix(Part from, Part to) {
    std::ranges::transform(model(to), model(from), model(to).begin(),
                           [](auto old, auto term) { return old * 5 + term; });
    queue_.submit(launch_of(*program_, {{to.count, 1, 1}, {64, 1, 1}}, {slice(from), slice(to)}));
  }
  void copy(Part from, Part to) {
    std::ranges::copy(model(from), model(to).begin());
    queue_.submit(commands::copy(slice(from).start, slice(to).start, slice(to).bytes));
  }
  void fill(Part to, std::uint32_t value) {
    std::ranges::fill(model(to), value);
    queue_.submit(commands::fill(slice(to), std::as_bytes(std::span(&value, 1))));
  }

  // Changes a word before `meanwhile` and one after it, and checks them all between.
  void map(Part part, const std::function<void()>& meanwhile = [] {}) {
    ASSERT_EQ(runtime().wait(*queue_.submit(commands::map(slice(part), Mode::update))), State::complete);
    const std::span mapped(reinterpret_cast<std::uint32_t*>(slice(part).start.host()), part.count);
    ++mapped[part.count / 2];
    ++model(part)[part.count / 2];
    meanwhile();
    EXPECT_TRUE(std::ranges::equal(mapped, model(part))) << "buffer " << part.buffer;
    mapped.back() = model(part).back() = 1;
    queue_.submit(unmap(slice(part), Mode::update));
  }
  // A host function on another queue has the first `count` buffers until `meanwhile` has returned.
  void hold(std::size_t count, const std::function<void()>& meanwhile) {
    std::vector<Slice> slices;
    slices.reserve(count);
    for (std::size_t buffer = 0; buffer < count; ++buffer) slices.push_back(slice({buffer}));
    std::latch has_begun(1);
    std::latch may_end(1);
    const TestQueue other = TestQueue(runtime(), devices().front().workers);
    other.submit(host_function([&] { has_begun.count_down(), may_end.wait(); }, slices));
    has_begun.wait();
    meanwhile();
    may_end.count_down();
    other.finish();
  }
  void check_all() {
    for (std::size_t buffer = 0; buffer < handles_.size(); ++buffer) map({buffer});
    queue_.finish();
  }

  // As the kernel sees it.
  std::size_t resident_bytes() const {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    std::vector<unsigned char> pages(mebibyte / page);
    std::size_t bytes = 0;
    for (const Ref<Handle>& handle : handles_) {
      EXPECT_EQ(
          mincore(handle->host() - reinterpret_cast<std::uintptr_t>(handle->host()) % page, mebibyte, pages.data()), 0);
      for (const unsigned char state : pages) bytes += (state & 1U) * page;
    }
    return bytes;
  }

 private:
  std::span<std::uint32_t> model(Part part) { return std::span(model_[part.buffer]).subspan(part.first, part.count); }
  Slice slice(Part part) const { return {{*handles_[part.buffer], part.first * word}, part.count * word}; }

  std::vector<Values> model_;
  std::vector<Ref<Handle>> handles_;
  Ref<Program> program_ = code().program();
  TestQueue queue_ = TestQueue(runtime(), devices().front().workers);
};

class Cluster : public testing::Test {
 protected:
  void SetUp() override {
    Stencil::code();
    Buffers::code();
    prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);  // The kernel would fill in pages that have been given up.
  }
};

TEST_F(Cluster, TheDeviceHasEachHostsCoresAndMemory) {
  in_new_process({}, [] {
    ASSERT_EQ(devices().size(), 1);
    EXPECT_EQ(devices().front().compute_units, 3 * 2);
    EXPECT_EQ(devices().front().remote_bytes, 2 * 16 * mebibyte);
    EXPECT_THAT(worker_name(runtime::NodeId{2}), testing::EndsWith("#3/cpu"));
  });
}

TEST_F(Cluster, ASplitStencilSendsOnlyItsHalosAndWorkersSwapTheirsDirectly) {
  in_new_process({{"HEDDLE_SPLIT", "always"}}, [] {
    constexpr std::size_t later_steps = 9;
    constexpr std::size_t halos = later_steps * Stencil::row_bytes;
    Stencil stencil(3 * 32);
    runtime().wait(
        *stencil.step());  // The rows that two workers need may reach the second from home, or from the first.
    const std::vector<runtime::WorkerStatistics> before = runtime().pipeline().statistics();
    for (std::size_t step = 1; step < later_steps; ++step) stencil.step();
    runtime().wait(*stencil.step());
    const auto since = [&](std::size_t node) {
      const runtime::WorkerStatistics now = runtime().pipeline().statistics()[node];
      return std::tuple(now.tasks - before[node].tasks, now.bytes_in - before[node].bytes_in,
                        now.bytes_out - before[node].bytes_out, now.bytes_from_peers - before[node].bytes_from_peers);
    };
    EXPECT_THAT(since(1), testing::FieldsAre(later_steps, halos, halos, halos));
    EXPECT_THAT(since(2), testing::FieldsAre(later_steps, 0, 0, halos));
    EXPECT_TRUE(stencil.check());
  });
}

TEST_F(Cluster, BuffersTogetherExceedTheHostsMemoryAndAMappedOneStays) {
  in_new_process({{"HEDDLE_MEMORY", "2"}}, [] {
    constexpr std::size_t count = 12;
    Buffers buffers(count);
    EXPECT_LE(buffers.resident_bytes(), 4 * mebibyte);
    buffers.map({0}, [&] {
      for (std::size_t buffer = 1; buffer < count; ++buffer) buffers.map({buffer});
    });
    buffers.check_all();
    EXPECT_LE(buffers.resident_bytes(), 5 * mebibyte);
  });
}

TEST_F(Cluster, AFunctionThatFillsTheHostMayWaitForOtherTasks) {
  in_new_process({{"HEDDLE_MEMORY", "2"}}, [] {
    Buffers buffers(4);
    buffers.hold(3, [&] { buffers.map({3}); });
    buffers.check_all();
  });
}

// The buffers are more than any one host has room for.
TEST_F(Cluster, RandomTasksGiveWhatRunningThemOneByOneGives) {
  for (const char* policy : {"random", "earliest-finish"}) {
    in_new_process({{"HEDDLE_MEMORY", "4"}, {"HEDDLE_SCHEDULER", policy}, {"HEDDLE_SPLIT", "always"}}, [] {
      constexpr std::size_t count = 24;
      Buffers buffers(count);
      std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the same tasks every time.
      for (int step = 0; step < 200; ++step) {
        const std::size_t length = 64 * (1 + random() % (words / 256));
        const Buffers::Part from{random() % count, random() % (words - length), length};
        const Buffers::Part to{(from.buffer + 1 + random() % (count - 1)) % count, random() % (words - length), length};
        switch (random() % 8) {
          case 0: buffers.copy(from, to); break;
          case 1: buffers.fill(to, static_cast<std::uint32_t>(random())); break;
          case 2: buffers.map(to); break;
          default: buffers.mix(from, to);
        }
      }
      buffers.check_all();
    });
  }
}

}  // namespace
}  // namespace heddle::platform
