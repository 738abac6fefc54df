// What moves and what is evicted, with the test in the place of the scheduler.
#include "runtime/memory/coherence.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/memory/eviction.h"
#include "tests/rigs/runtime.h"

namespace heddle::runtime {
namespace {

using Result = Pinning::Result;
using Fetched = Coherence::Fetched;

constexpr NodeId first{1};  // Can fetch from the second, but not the other way about.
constexpr NodeId second{2};
constexpr std::size_t unit = 256;

class CoherenceTest : public testing::Test {
 protected:
  static Ref<Handle> zeros(std::size_t units) { return Handle::allocate_copy(std::vector<std::byte>(units * unit)); }
  static Use use(Handle& handle, Range units, Mode mode) {
    return {{{handle, units.begin * unit}, units.size() * unit}, mode};
  }
  static int value(const Handle& handle, std::size_t at) { return std::to_integer<int>(handle.host()[at * unit]); }

  FakeAccelerator& device(NodeId node) { return static_cast<FakeAccelerator&>(*accelerators[node.index() - 1].memory); }

  void finish(const std::vector<Transfer>& transfers) {
    for (const Transfer& transfer : transfers) {
      const bool has_arrived = transfer.run();
      coherence.end(transfer, has_arrived);
      if (has_arrived)
        moved += fmt::format("{}>{}:{} ", transfer.from.node.index(), transfer.to.node.index(), transfer.bytes / unit);
    }
  }

  // Takes the steps of a task that adds one to each byte that it writes. Returns what moved, or why it could not run.
  std::string run(NodeId node, const std::vector<Use>& uses) {
    const auto work = make_ref<FunctionWork>(uses, [&](const std::vector<std::byte*>& addresses) {
      for (std::size_t index = 0; index < uses.size(); ++index)
        for (std::byte& byte :
             std::span(addresses[index], uses[index].mode == Mode::read ? 0 : uses[index].slice.bytes))
          byte = static_cast<std::byte>(uses[index].mode == Mode::update ? std::to_integer<int>(byte) + 1 : 50);
    });
    moved.clear();
    Pins pins;
    for (Result result{}; node != host_node && (result = allocate_and_pin(*work, node, pins)) != Result::pinned;) {
      if (result == Result::too_small) return "too small";
      finish(coherence.take_transfers());
    }
    for (Fetched fetched{}; (fetched = coherence.fetch(work->accesses(), node)) != Fetched::all;) {
      if (fetched == Fetched::lost) return coherence.describe_loss(work->accesses());
      finish(coherence.take_transfers());
    }
    coherence.record_use(work->accesses(), node, true);
    if (node == host_node) {
      work->on_cpu()->run({0, 1}, {});
      return moved;
    }
    work->on_device(node, accelerators[node.index() - 1])->issue({node, device(node), device(node), pins});
    device(node).record()->wait();
    unpin(coherence, node, pins);
    return moved;
  }

  Result allocate_and_pin(const Work& work, NodeId node, Pins& pins) {
    for (;;) {
      const auto [result, request] = pin(coherence, work.accesses(), node, pins);
      if (!request) return result;
      coherence.allocations(node).answer(*request, device(node).allocate(request->bytes()));
    }
  }

  // Starts the write-back that a task needs for its memory.
  std::vector<Transfer> begin_eviction(NodeId node, Handle& newcomer) {
    Pins pins;
    EXPECT_EQ(allocate_and_pin(*touching({{whole(newcomer), Mode::read}}), node, pins), Result::full);
    return coherence.take_transfers();
  }

  std::vector<Accelerator> accelerators = fake_accelerators(2, 250 * unit);
  Coherence coherence{accelerators};
  std::string moved;
};

TEST_F(CoherenceTest, OnlyMissingBytesMoveAndOnlyOnce) {
  const Ref<Handle> data = zeros(100);
  EXPECT_EQ(run(first, {use(*data, {0, 60}, Mode::read)}), "0>1:60 ");
  EXPECT_EQ(run(first, {use(*data, {40, 70}, Mode::update), use(*data, {50, 80}, Mode::read)}), "0>1:20 ");
  EXPECT_EQ(run(host_node, {{whole(*data), Mode::read}}), "1>0:30 ");
  EXPECT_EQ(run(host_node, {{whole(*data), Mode::read}}), "");
  EXPECT_EQ(value(*data, 69), 1);
  EXPECT_EQ(value(*data, 70), 0);
}

TEST_F(CoherenceTest, APeerIsReadDirectlyAndAnyOtherThroughTheHost) {
  const Ref<Handle> data = zeros(10);
  run(second, {{whole(*data), Mode::update}});
  EXPECT_EQ(run(first, {{whole(*data), Mode::update}}), "2>1:10 ");
  EXPECT_EQ(run(second, {{whole(*data), Mode::read}}), "1>0:10 0>2:10 ");
  EXPECT_EQ(value(*data, 9), 2);
}

TEST_F(CoherenceTest, NothingIsFetchedThatIsUndefinedOrWillBeOverwritten) {
  const Ref<Handle> fresh = Handle::allocate(100);
  const Ref<Handle> data = zeros(100);
  EXPECT_EQ(run(first, {{whole(*fresh), Mode::update}, {whole(*data), Mode::overwrite}}), "");
  EXPECT_EQ(run(host_node, {{whole(*data), Mode::overwrite}}), "");
}

TEST_F(CoherenceTest, AFullNodeEvictsTheLeastRecentlyUsedAndWritesBackOnlyWhatChanged) {
  const Ref<Handle> old = zeros(100);
  const Ref<Handle> recent = zeros(100);
  const Ref<Handle> newcomer = zeros(100);
  run(first, {{whole(*recent), Mode::read}});
  run(first, {{whole(*old), Mode::read}, use(*old, {10, 15}, Mode::update)});
  run(first, {{whole(*recent), Mode::read}});
  EXPECT_EQ(run(first, {{whole(*newcomer), Mode::read}}), "1>0:5 0>1:100 ");
  EXPECT_EQ(run(first, {{whole(*recent), Mode::read}}), "");
  EXPECT_EQ(value(*old, 10), 1);
  EXPECT_EQ(run(first, {{whole(*old), Mode::read}, {whole(*recent), Mode::read}, {whole(*newcomer), Mode::read}}),
            "too small");
  EXPECT_EQ(run(first, {{whole(*zeros(250)), Mode::read}}), "0>1:250 ");
}

TEST_F(CoherenceTest, StaleDataIsEvictedFirstAndWhatAPlacedTaskNeedsLast) {
  const std::array data{zeros(70), zeros(70), zeros(70), zeros(70), zeros(70)};
  for (const std::size_t index : {0U, 1U, 2U}) run(first, {{whole(*data[index]), Mode::read}});
  run(host_node, {{whole(*data[2]), Mode::overwrite}});
  run(first, {{whole(*data[3]), Mode::read}});
  coherence.expect(touching({{whole(*data[0]), Mode::read}})->accesses(), first, true);
  run(first, {{whole(*data[4]), Mode::read}});
  EXPECT_EQ(run(first, {{whole(*data[0]), Mode::read}, {whole(*data[3]), Mode::read}}), "");
}

TEST_F(CoherenceTest, AHandleLargerThanTheNodeIsHeldARangeAtATime) {
  const Ref<Handle> data = zeros(1000);
  EXPECT_EQ(run(first, {use(*data, {0, 100}, Mode::update)}), "0>1:100 ");
  EXPECT_EQ(run(first, {use(*data, {900, 1000}, Mode::update)}), "0>1:100 ");
  EXPECT_EQ(run(first, {use(*data, {10, 20}, Mode::update)}), "");
  EXPECT_EQ(run(first, {use(*data, {850, 950}, Mode::update)}), "1>0:100 0>1:100 ");
  EXPECT_EQ(run(host_node, {{whole(*data), Mode::read}}), "1>0:100 1>0:100 ");
  EXPECT_THAT((std::array{value(*data, 10), value(*data, 100), value(*data, 850), value(*data, 900)}),
              testing::ElementsAre(2, 0, 1, 2));
}

TEST_F(CoherenceTest, AWriteBackThatIsOvertakenByAWriteIsNotBelieved) {
  const Ref<Handle> data = zeros(200);
  const Ref<Handle> newcomer = zeros(100);
  run(first, {{whole(*data), Mode::update}});
  const std::vector<Transfer> write_back = begin_eviction(first, *newcomer);
  for (const NodeId end : {first, host_node})
    EXPECT_FALSE(coherence.has_all(touching({{whole(*data), Mode::overwrite}})->accesses(), end));
  run(second, {{whole(*data), Mode::overwrite}});
  finish(write_back);
  EXPECT_EQ(run(host_node, {{whole(*data), Mode::read}}), "2>0:200 ");
  EXPECT_EQ(value(*data, 0), 50);
}

TEST_F(CoherenceTest, AWriteBackLeavesTheMemoryOfAReleasedHandleAlone) {
  std::vector<std::byte> memory(200 * unit);
  Ref<Handle> data = Handle::wrap(memory);
  const Ref<Handle> newcomer = zeros(100);
  run(first, {{whole(*data), Mode::update}});
  const std::vector<Transfer> write_back = begin_eviction(first, *newcomer);
  data = {};
  finish(write_back);
  EXPECT_EQ(memory[0], std::byte{0});
  EXPECT_EQ(run(first, {{whole(*newcomer), Mode::read}}), "0>1:100 ");
}

TEST_F(CoherenceTest, WhatOnlyAFailedNodeHeldIsLostUntilItIsOverwritten) {
  const Ref<Handle> data = zeros(10);
  run(second, {{whole(*data), Mode::update}});
  run(first, {use(*data, {0, 5}, Mode::read)});
  device(second).break_down();
  EXPECT_EQ(run(host_node, {use(*data, {0, 5}, Mode::read)}), "1>0:5 ");
  EXPECT_THAT(run(host_node, {{whole(*data), Mode::read}}), testing::HasSubstr("is lost"));
  run(host_node, {use(*data, {5, 10}, Mode::overwrite)});
  EXPECT_EQ(run(host_node, {{whole(*data), Mode::read}}), "");
}

TEST_F(CoherenceTest, EvacuationLeavesTheProgramsOwnMemoryAlone) {
  std::array<std::byte, 10> memory{};
  const Ref<Handle> wrapped = Handle::wrap(memory);
  const Ref<Handle> owned = zeros(20);
  run(first, {{whole(*wrapped), Mode::update}, {whole(*owned), Mode::update}});
  evacuate(coherence, first);
  finish(coherence.take_transfers());
  EXPECT_EQ(value(*owned, 0), 1);
  EXPECT_EQ(memory[0], std::byte{0});
}

}  // namespace
}  // namespace heddle::runtime
