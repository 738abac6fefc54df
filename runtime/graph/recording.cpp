#include "runtime/graph/recording.h"

#include <algorithm>

#include "runtime/graph/conflict_tracker.h"

namespace heddle::runtime {
namespace {

struct StepNumber final : RefCounted {
  explicit StepNumber(std::uint32_t value) : value(value) {}
  static bool has_executed() { return false; }

  const std::uint32_t value;
};

// Whether all that conflicts with the access also conflicts with the work.
bool stands_for(const Work& work, const Access& access) {
  return std::ranges::any_of(work.accesses(), [&](const Access& own) {
    return (own.writes() || !access.writes()) && contains(own.addresses, access.addresses);
  });
}

}  // namespace

void Recording::add(WorkPtr work) {
  has_fence_ |= work->traits.is_fence;
  steps_.push_back({std::move(work)});
}

// An access is inner if a step that its own follows stands for it, and so does one that follows its own.
void Recording::close() {
  ConflictTracker<StepNumber> conflicts;
  std::vector<SmallVector<std::uint32_t, 4>> followers(steps_.size());
  for (std::uint32_t index = 0; index < steps_.size(); ++index) {
    auto& follows = steps_[index].follows;
    const auto number = make_ref<StepNumber>(index);
    for (const Access& access : steps_[index].work->accesses())
      conflicts.add(*number, access.addresses, access.writes() ? Role::writes : Role::reads,
                    [&](const StepNumber& earlier) { follows.push_back(earlier.value); });
    std::sort(follows.begin(), follows.end());
    follows.erase(std::unique(follows.begin(), follows.end()), follows.end());
    for (const std::uint32_t earlier : follows) followers[earlier].push_back(index);
  }

  for (std::uint32_t index = 0; index < steps_.size(); ++index) {
    auto& [work, follows, outer_accesses] = steps_[index];
    for (std::size_t which = 0; which < work->accesses().size(); ++which) {
      const auto stands_for_it = [&](std::uint32_t other) {
        return stands_for(*steps_[other].work, work->accesses()[which]);
      };
      if (std::ranges::none_of(follows, stands_for_it) || std::ranges::none_of(followers[index], stands_for_it))
        outer_accesses.add(which);
    }
  }
}

}  // namespace heddle::runtime
