#include "icd/core/allocation_pacer.h"

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <vector>

#include "runtime/graph/graph.h"
#include "runtime/memory/host_block.h"

namespace heddle::icd {
namespace {

class Pacing : public testing::Test {
 protected:
  // A size that no other test leaves a spare block of.
  static std::size_t new_size() {
    static std::size_t last = 5 << 20;
    return last += 1 << 20;
  }

  int pauses_to_allocate(const std::function<void()>& meanwhile = [] {}) {
    int pauses = 0;
    pacer.before_allocating(bytes, [&](Duration) {
      ++pauses;
      meanwhile();
    });
    return pauses;
  }

  void run_ahead(int operations) {
    for (int count = 0; count < operations; ++count) {
      pacer.note_command(*commands.emplace_back(runtime::Task::make_user_event()));
      EXPECT_EQ(pauses_to_allocate(), 0);
    }
  }

  const std::size_t bytes = new_size();
  AllocationPacer pacer;
  std::vector<Ref<runtime::Task>> commands;
};

TEST_F(Pacing, AProgramThatIsFarAheadWaitsUntilItFreesABlock) {
  std::optional<runtime::HostBlock> temporary(bytes);
  pacer.note_free(bytes);
  run_ahead(3);
  EXPECT_EQ(pauses_to_allocate([&] { temporary.reset(); }), 1);
}

TEST_F(Pacing, ItGoesOnBeforeTheWorkersRunOut) {
  pacer.note_free(bytes);
  run_ahead(3);
  runtime::Graph::Actions actions;
  EXPECT_EQ(pauses_to_allocate([&] { runtime::Graph().complete(*commands.front(), nullptr, actions); }), 1);
}

TEST_F(Pacing, ItWaitsInVainOnlyOnceForEachFree) {
  run_ahead(5);
  pacer.note_free(bytes);
  EXPECT_GT(pauses_to_allocate(), 1);
  run_ahead(5);
}

}  // namespace
}  // namespace heddle::icd
