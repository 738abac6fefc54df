// For a submitter that works out the order of its tasks itself.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>

#include "runtime/workers.h"
#include "support/ref.h"

namespace heddle::runtime {

class Task;

// See LinkedTasks::before_each_wait.
using WaitHook = void (*)(Task& task, bool with_earlier);

// The tasks that share one run one at a time, in whatever order they become ready.
class Exclusion final : public RefCounted {
  friend class Graph;

  // Guarded by the runtime's lock.
  Task* holder_ = nullptr;
  std::multimap<std::int64_t, Task*, std::greater<>> waiting_;  // By priority.
};

// A linked task ends only after all that it follows, even if it fails. It takes on their failures, but for those that
// had been reported when it was submitted.
struct Links {
  std::span<const Ref<Task>> follows;  // Gates too. They may repeat.
  std::span<const Ref<Exclusion>> exclusions;
  bool is_also_inferred = false;    // Its accesses order it too, as any other task's do.
  bool runs_after_failure = false;  // It fails all the same.
  std::optional<CoreRange> cores;   // In place of its sequence's.
};

}  // namespace heddle::runtime
