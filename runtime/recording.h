// A series of works to be submitted many times, whose order among themselves is worked out once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/sequence.h"

namespace heddle::runtime {

struct RecordedStep {
  WorkPtr work;                           // Never runs. Each replay has its own: see Work::again.
  SmallVector<std::uint32_t, 4> follows;  // The earlier steps that it conflicts with.
  // Those of its accesses that may be the recording's first or last of some bytes. Only they meet other tasks.
  SmallVector<std::uint32_t, 4> outer_accesses;
};

// Once it is closed, any threads may replay it at once.
class Recording final : public RefCounted {
 public:
  struct Replay {
    Ref<Task> first;
    Ref<Task> last;
  };

  // `used` lives until the recording and all its replays have gone.
  void add(WorkPtr work, std::span<RefCounted* const> used);
  void close();

  // As Sequence::submit of each work, with no other task between them, and in order even if the sequence is unordered.
  // With `ends_in_marker` an empty task comes last.
  Replay replay(Sequence& sequence, Sequence::Waits waits, bool ends_in_marker);

  std::span<const RecordedStep> steps() const { return steps_; }
  bool has_fence() const { return has_fence_; }

 private:
  std::vector<Ref<RefCounted>> used_;
  std::vector<RecordedStep> steps_;
  bool has_fence_ = false;
};

}  // namespace heddle::runtime
