// Random chains of launches must give what running them one after another gives. Tiling is forced, which
// cuts even small launches into tiles.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

#include "commands/memory_work.h"
#include "commands/tiling/tile_plan.h"
#include "commands/tiling/tiler.h"
#include "cpu/pool.h"
#include "runtime/graph/recording.h"
#include "tests/rigs/launches.h"
#include "tests/rigs/queue.h"
#include "tests/rigs/runtime.h"

namespace heddle::commands {
namespace {

using namespace runtime;
using Words = std::vector<std::uint32_t>;

constexpr std::size_t width = 64;
constexpr std::size_t count = 48 * width;
constexpr std::size_t array_count = 4;
constexpr std::size_t array_words = count + 256;  // Launches use slices of them.

// The first four may work in place.
constexpr const char* source = R"(
  #define KERNEL(name, ...) kernel void name(global uint* to, global uint* a, global uint* b, int k) { \
    int n = 3072, i = get_global_id(1) * get_global_size(0) + get_global_id(0); __VA_ARGS__; }
  KERNEL(combine, to[i] = a[i] * 3 + b[i] + k)
  KERNEL(guarded, if (i >= k && a[i] % 3) to[i] += b[i])
  KERNEL(reversed, to[n - 1 - i] = a[n - 1 - i] ^ k)
  KERNEL(grouped, local uint all[64]; int j = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
         all[j] = a[i]; barrier(CLK_LOCAL_MEM_FENCE); to[i] = all[size - 1 - j] + get_group_id(0))
  KERNEL(halo, to[i] = a[max(i - k, 0)] + 2 * b[min(i + k, n - 1)])
  KERNEL(periodic, to[i] = a[(i + n - k) % n] - a[(i + k) % n])
  KERNEL(mirrored, to[i] = a[n - 1 - i] + b[i])
  KERNEL(halved, to[i] = a[i / 2] + b[k])
  KERNEL(gather, to[i] = a[b[i] % n])
  KERNEL(counting, atomic_add(to + a[i] % n, k))
)";
constexpr std::size_t kernel_count = 10;
constexpr std::size_t in_place_count = 4;

struct Step {
  std::size_t kernel;  // Or past them: a fill, a copy, or a wait.
  std::array<std::size_t, 3> arrays;
  std::size_t offset;
  std::size_t shape;
  std::int64_t k;
};

std::ostream& operator<<(std::ostream& out, const Step& step) {
  return out << "{kernel " << step.kernel << " to " << step.arrays[0] << " from " << step.arrays[1] << " and "
             << step.arrays[2] << ", offset " << step.offset << ", shape " << step.shape << ", k " << step.k << "}";
}

rc::Gen<Step> any_step() {
  return rc::gen::exec([] {
    const auto below = [](std::size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit)); };
    const std::size_t kernel = below(kernel_count + 3), to = below(array_count);
    const auto from = [&] { return kernel < in_place_count ? below(array_count) : (to + 1 + below(3)) % array_count; };
    return Step{kernel, {to, from(), from()}, below(2) * below(256), below(4), static_cast<std::int64_t>(below(400))};
  });
}

struct Arrays {
  Arrays() {
    for (std::size_t array = 0; array < array_count; ++array) {
      words[array].resize(array_words);
      std::iota(words[array].begin(), words[array].end(), static_cast<std::uint32_t>(array * 7777));
      handles[array] = Handle::wrap(std::as_writable_bytes(std::span(words[array])));
    }
  }

  WorkPtr work_for(const Step& step, Program& program) const {
    const auto slice = [&](std::size_t which) {
      const bool is_result = step.arrays[which] == step.arrays[0];
      return Slice{{*handles[step.arrays[which]], is_result ? 4 * step.offset : 0}, 4 * count};
    };
    if (step.kernel == kernel_count)
      return fill({slice(0).start, 4 * count >> step.shape}, std::as_bytes(std::span(&step.k, 1)));
    if (step.kernel > kernel_count) return copy(slice(1).start, slice(0).start, 4 * count);
    const std::array<NdRange, 4> shapes{{{{count, 1, 1}, {64, 1, 1}},
                                         {{count, 1, 1}, {48, 1, 1}},
                                         {{width, count / width, 1}, {16, 2, 1}},
                                         {{count - 640, 1, 1}, {64, 1, 1}}}};
    return launch_of(program, shapes[step.shape], {slice(0), slice(1), slice(2), step.k},
                     compiler::KernelId(static_cast<std::uint32_t>(step.kernel)));
  }

  std::array<Words, array_count> words;
  std::array<Ref<Handle>, array_count> handles;
};

// On the CPU of a machine with that many accelerators, and with launches that claim their footprints or whole buffers.
class Tiles : public testing::TestWithParam<std::tuple<std::size_t, bool>> {
 protected:
  static Ref<Program> build(std::string_view text) {
    return build_watched(text, SimdLimit::none, {.checks_footprints = std::get<1>(GetParam())});
  }

  Runtime runtime_{
      {[](CpuListener& listener) { return std::make_unique<cpu::Pool>(listener, cpu::Topology{.cores = 3}); },
       {fake_accelerators(std::get<0>(GetParam()), 1 << 20)},
       std::make_unique<Tiler>(Tiling::always)}};
  const WorkerSet workers_{NodeSet(1), {0, 3}};
};

INSTANTIATE_TEST_SUITE_P(, Tiles, testing::Combine(testing::Values(0, 1), testing::Bool()));

TEST_P(Tiles, AgreesWithTheSequentialModel) {
  const Ref<Program> program = build(source);
  EXPECT_TRUE(rc::check([&](bool is_held_back, bool is_recorded) {
    const auto steps = *rc::gen::container<std::vector<Step>>(any_step());
    Arrays model, real;
    for (int turn = 0; turn < (is_recorded ? 3 : 1); ++turn)
      for (const Step& step : steps) run_here(*model.work_for(step, *program));

    const auto queue = TestQueue(runtime_, workers_, QueueOptions{});
    const auto event = Task::make_user_event();
    if (is_held_back) queue.barrier(std::array<Task*, 1>{event.get()});
    Recording recording;
    for (const Step& step : steps) recording.add(real.work_for(step, *program));
    recording.close();
    if (is_recorded) runtime_.replay(*queue, recording, {}, false);
    for (const Step& step : steps) {
      const Ref<Task> task = queue.submit(real.work_for(step, *program));
      if (step.kernel != kernel_count + 2 || step.k % 4 != 0) continue;
      runtime_.complete(*event);
      runtime_.wait(*task);
    }
    if (is_recorded) runtime_.replay(*queue, recording, {}, false);
    runtime_.complete(*event);
    queue.finish();
    const bool is_same = real.words == model.words;
    RC_ASSERT(is_same);
  }));
}

// On one core, each work-item notes how many have run before it, in memory that its launch is not known to use.
TEST_P(Tiles, TakesEachTileThroughTheChainBeforeTheNext) {
  const Ref<Program> program = build(R"(
    kernel void stamp(global uint* to, global uint* from, global uint* clock) {
      to[get_global_id(0)] = from[min(get_global_id(0) + 1, get_global_size(0) - 1)] >> 31 | ++*clock;
    })");
  Arrays arrays;
  std::uint32_t clock = 0;
  const auto queue = TestQueue(runtime_, WorkerSet{NodeSet(1), {0, 1}}, QueueOptions{});
  const auto event = Task::make_user_event();
  queue.barrier(std::array<Task*, 1>{event.get()});
  const auto all = [&](std::size_t array) { return Slice{{*arrays.handles[array], 0}, 4 * count}; };
  // The second has no conflict with the first, and the last needs the next tile of the second.
  const auto stamp = [&](std::size_t to, std::size_t from) {
    queue.submit(
        launch_of(*program, {{count, 1, 1}, {64, 1, 1}}, {all(to), all(from), reinterpret_cast<std::int64_t>(&clock)}));
  };
  stamp(1, 0);
  stamp(2, 0);
  queue.submit(fill(all(3), std::array{std::byte{0}}));
  queue.submit(copy(all(2).start, all(3).start, 4 * count));
  stamp(3, 2);
  runtime_.complete(*event);
  queue.finish();

  const auto& stamps = arrays.words;
  EXPECT_EQ(clock, 3 * count);
  EXPECT_LT(stamps[3][0], stamps[1][count / 4]);
  EXPECT_LT(stamps[3][count / 2], stamps[1][3 * count / 4]);
  for (std::size_t i = 0; i + 1 < count; ++i) ASSERT_GT(stamps[3][i], stamps[2][i + 1]) << i;
}

TEST(TilePlanner, StartsTheTilesThatOneStepNeedsTogether) {
  constexpr std::uint32_t tiles = 6;
  const auto starts = [&](auto other_tile) {
    std::vector<TilePlanner::Access> writes, reads;
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      writes.push_back({tile, {tile, tile + 1}, true});
      for (const std::uint32_t read : {tile, other_tile(tile)}) reads.push_back({tile, {read, read + 1}, false});
    }
    TilePlanner planner(tiles, 0);
    planner.add_launch(writes);
    planner.add_launch(reads);
    return std::move(planner).plan().starts;
  };
  EXPECT_THAT(starts([](std::uint32_t tile) { return tiles - 1 - tile; }), testing::ElementsAre(0, 5, 1, 4, 2, 3));
  EXPECT_THAT(starts([](std::uint32_t tile) { return (tile + 3) % tiles; }), testing::ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(starts([](std::uint32_t tile) { return std::max(tile, 1U) - 1; }),
              testing::ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST(TilePlanner, EndsAChainWhereOneThreadWouldBeLeftWithTooMuch) {
  constexpr std::uint32_t tiles = 64;
  const auto launches_tiled = [&](std::uint64_t halo) {
    TilePlanner planner(tiles, 8);
    for (std::uint64_t launch = 0; launch < 16; ++launch) {
      const std::uint64_t from = 1000 + launch % 2 * 1000, to = 3000 - from;
      std::vector<TilePlanner::Access> accesses;
      for (std::uint32_t tile = 0; tile < tiles; ++tile) {
        accesses.push_back({tile, {from + tile - halo, from + tile + 1 + halo}, false});
        accesses.push_back({tile, {to + tile, to + tile + 1}, true});
      }
      if (!planner.add_launch(accesses)) break;
    }
    return planner.launches();
  };
  EXPECT_EQ(launches_tiled(0), 16U);
  EXPECT_EQ(launches_tiled(1), 8U);
  EXPECT_EQ(launches_tiled(tiles), 1U);
}

}  // namespace
}  // namespace heddle::commands
