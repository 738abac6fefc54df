#include "icd/core/allocation_pacer.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/memory/host_block.h"

namespace heddle::icd {
namespace {

// Less than the commands between the milestones take.
constexpr Duration one_pause = std::chrono::microseconds(100);

// Several times what clearing the pages takes. Beside commands that take longer than this, that hardly counts.
Duration patience_for(std::size_t bytes) {
  return std::min<Duration>(std::chrono::nanoseconds(bytes), std::chrono::milliseconds(20));
}

template <class Latest, class Value>
void push_latest(Latest& latest, Value value) {
  *std::shift_left(latest.begin(), latest.end(), 1) = std::move(value);
}

}  // namespace

void AllocationPacer::note_command(runtime::Task& task) {
  const std::scoped_lock lock(mutex_);
  newest_ = Ref(&task);
}

void AllocationPacer::note_free(std::size_t bytes) {
  if (!runtime::HostBlock::is_large(bytes)) return;
  const std::scoped_lock lock(mutex_);
  push_latest(freed_sizes_, bytes);
}

bool AllocationPacer::is_worth_waiting(std::size_t bytes) {
  const auto is_pending = [](const Ref<runtime::Task>& task) { return task && !is_done(task->state()); };
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(milestones_, is_pending) && std::ranges::count(freed_sizes_, bytes) != 0 &&
         !runtime::HostBlock::has_spare(bytes);
}

void AllocationPacer::before_allocating(std::size_t bytes, const std::function<void(Duration)>& pause) {
  if (!runtime::HostBlock::is_large(bytes)) return;
  Duration left = patience_for(bytes);
  for (; left > Duration{} && is_worth_waiting(bytes); left -= one_pause) pause(one_pause);

  const std::scoped_lock lock(mutex_);
  if (left <= Duration{})
    std::ranges::replace(freed_sizes_, bytes, std::size_t{0});  // No more, until it frees another.
  if (newest_) push_latest(milestones_, std::exchange(newest_, {}));
}

}  // namespace heddle::icd
