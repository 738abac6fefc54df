#include "runtime/recording.h"

#include <algorithm>

#include "runtime/batch.h"

namespace heddle::runtime {
namespace {

struct StepNumber final : RefCounted {
  explicit StepNumber(std::uint32_t value) : value(value) {}
  static bool has_ended() { return false; }

  const std::uint32_t value;
};

// Whether all that conflicts with the access also conflicts with the work.
bool stands_for(const Work& work, const Access& access) {
  return std::ranges::any_of(work.accesses(), [&](const Access& own) {
    return (own.writes() || !access.writes()) && own.addresses.begin <= access.addresses.begin &&
           access.addresses.end <= own.addresses.end;
  });
}

}  // namespace

void Recording::add(WorkPtr work, std::span<RefCounted* const> used) {
  for (RefCounted* object : used) used_.emplace_back(object);
  has_fence_ |= work->is_fence;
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
      conflicts.add(*number, access.addresses, access.writes(),
                    [&](const StepNumber& earlier) { follows.push_back(earlier.value); });
    std::sort(follows.begin(), follows.end());
    follows.erase(std::unique(follows.begin(), follows.end()), follows.end());
    for (const std::uint32_t earlier : follows) followers[earlier].push_back(index);
  }

  for (std::uint32_t index = 0; index < steps_.size(); ++index) {
    auto& [work, follows, outer_accesses] = steps_[index];
    outer_accesses.clear();
    for (std::uint32_t which = 0; which < work->accesses().size(); ++which) {
      const auto stands_for_it = [&](std::uint32_t other) {
        return stands_for(*steps_[other].work, work->accesses()[which]);
      };
      if (std::ranges::none_of(follows, stands_for_it) || std::ranges::none_of(followers[index], stands_for_it))
        outer_accesses.push_back(which);
    }
  }
}

// All that may throw comes first.
Recording::Replay Recording::replay(Sequence& sequence, Sequence::Waits waits, bool ends_in_marker) {
  Batch batch(LinkedTasks(sequence).runtime());
  SmallVector<Ref<Task>, 16> tasks;
  for (const RecordedStep& step : steps_) {
    WorkPtr work = step.work->again();
    work->keep_alive(Ref<RefCounted>(this));
    work->prepare(sequence.workers().nodes);
    tasks.push_back(batch.make_task(std::move(work)));
  }
  if (ends_in_marker || tasks.empty()) tasks.push_back(batch.make_task(std::make_unique<Work>()));
  batch.add(sequence, {tasks.data(), tasks.size()}, *this, waits);
  batch.start(true);
  return {tasks.front(), tasks.back()};
}

// Each task has the waits, since one that has already failed would stop only the first. The outer accesses stand for
// the others only if all are admitted at once; where tasks are admitted one by one, each is ordered as any other.
void Graph::add(Sequence& sequence, std::span<const Ref<Task>> tasks, const Recording& recording, Sequence::Waits waits,
                Effects& effects) {
  const SequenceOptions& options = sequence.options_;
  const bool is_admitted_at_once = options.ordered && !options.timed && !recording.has_fence();
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    Task& task = *tasks[index];
    enter(sequence, task);
    for (Task* earlier : waits) wait_for(task, *earlier);
    if (!options.ordered && index != 0) wait_for(task, *tasks[index - 1]);
    if (is_admitted_at_once && index < recording.steps().size()) {
      task.recorded_ = &recording.steps()[index];
      for (const std::uint32_t earlier : task.recorded_->follows)
        if (!tasks[earlier]->has_ended()) follow(task, *tasks[earlier]);
    }
    append(sequence, task, Role::work, false, effects);
  }
}

}  // namespace heddle::runtime
