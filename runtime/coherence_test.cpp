#include "runtime/coherence.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/test_rig.h"

namespace heddle::runtime {
namespace {

using testing::ElementsAre;
using Traffic = Coherence::Traffic;

constexpr NodeId first{1};
constexpr NodeId second{2};

TEST(Validity, GapsAreTheDefinedBytesThatANodeLacks) {
  Validity validity;
  validity.record_write({0, 80}, host_node);
  validity.record_copy({10, 20}, second);
  validity.record_write({30, 40}, first);
  validity.record_copy({50, 60}, first);
  EXPECT_THAT(validity.gaps({5, 100}, first),
              ElementsAre(Validity::Gap{{5, 30}, host_node}, Validity::Gap{{40, 50}, host_node},
                          Validity::Gap{{60, 80}, host_node}));
  EXPECT_THAT(validity.gaps({0, 100}, host_node), ElementsAre(Validity::Gap{{30, 40}, first}));
  EXPECT_EQ(validity.bytes_held({0, 55}, first), 15);
}

class CoherenceTest : public testing::Test {
 protected:
  static Ref<Handle> zeros(std::size_t bytes) { return Handle::allocate_copy(std::vector<std::byte>(bytes)); }

  // Takes the steps of a task that adds one to each byte that it writes. Returns false if there is no room.
  bool run(NodeId node, const std::vector<Use>& uses) {
    FunctionWork work(uses, [&](const std::vector<std::byte*>& addresses) {
      for (std::size_t index = 0; index < uses.size(); ++index)
        for (std::byte& byte :
             std::span(addresses[index], uses[index].mode == Mode::read ? 0 : uses[index].slice.bytes))
          byte = static_cast<std::byte>(std::to_integer<int>(byte) + 1);
    });
    if (node != host_node && !coherence.pin(work, node)) return false;
    while (const std::optional<NodeId> source = coherence.next_source(work, node))
      coherence.download(work, node, *source);
    if (node == host_node) {
      coherence.record_use(work, node);
      work.run_parts(0, 1, nullptr);
      return true;
    }
    Accelerator& device = *accelerators[node.index() - 1];
    coherence.upload(work, node);
    work.issue({node, device, coherence});
    coherence.record_use(work, node);
    device.mark();
    device.await_mark();
    coherence.unpin(work, node);
    return true;
  }

  std::vector<std::unique_ptr<Accelerator>> accelerators = fake_accelerators(2, 250);
  Coherence coherence{accelerators};
};

TEST_F(CoherenceTest, OnlyMissingBytesMoveAndOnlyOnce) {
  const Ref<Handle> data = zeros(100);
  run(first, {{{{*data, 0}, 60}, Mode::read}});
  run(first, {{{{*data, 40}, 30}, Mode::update}, {{{*data, 50}, 30}, Mode::read}});
  EXPECT_EQ(coherence.traffic(first), (Traffic{80, 0}));
  run(second, {{whole(*data), Mode::read}});
  run(host_node, {{whole(*data), Mode::read}});
  EXPECT_EQ(coherence.traffic(first), (Traffic{80, 30}));
  EXPECT_EQ(coherence.traffic(second), (Traffic{100, 0}));
  EXPECT_EQ(data->host()[69], std::byte{1});
  EXPECT_EQ(data->host()[70], std::byte{0});
}

TEST_F(CoherenceTest, NothingIsFetchedThatIsUndefinedOrWillBeOverwritten) {
  const Ref<Handle> fresh = Handle::allocate(100);
  const Ref<Handle> data = zeros(100);
  run(first, {{whole(*fresh), Mode::update}, {whole(*data), Mode::overwrite}});
  run(host_node, {{whole(*data), Mode::overwrite}});
  EXPECT_EQ(coherence.traffic(first), Traffic{});
}

TEST_F(CoherenceTest, AFullNodeEvictsTheLeastRecentlyUsedAndWritesBackOnlyWhatChanged) {
  const Ref<Handle> old = zeros(100);
  const Ref<Handle> recent = zeros(100);
  const Ref<Handle> newcomer = zeros(100);
  run(first, {{whole(*recent), Mode::read}});
  run(first, {{whole(*old), Mode::read}, {{{*old, 10}, 5}, Mode::update}});
  run(first, {{whole(*recent), Mode::read}});
  EXPECT_TRUE(run(first, {{whole(*newcomer), Mode::read}}));
  run(first, {{whole(*recent), Mode::read}});
  EXPECT_EQ(coherence.traffic(first), (Traffic{300, 5}));
  EXPECT_EQ(old->host()[10], std::byte{1});
  EXPECT_FALSE(run(first, {{whole(*old), Mode::read}, {whole(*recent), Mode::read}, {whole(*newcomer), Mode::read}}));
  EXPECT_TRUE(run(first, {{whole(*zeros(250)), Mode::read}}));
}

TEST_F(CoherenceTest, EvacuationLeavesTheProgramsOwnMemoryAlone) {
  std::array<std::byte, 10> memory{};
  const Ref<Handle> wrapped = Handle::wrap(memory);
  const Ref<Handle> owned = zeros(20);
  run(first, {{whole(*wrapped), Mode::update}, {whole(*owned), Mode::update}});
  EXPECT_EQ(coherence.evacuate(first), 20);
  EXPECT_EQ(owned->host()[0], std::byte{1});
  EXPECT_EQ(memory[0], std::byte{0});
}

}  // namespace
}  // namespace heddle::runtime
