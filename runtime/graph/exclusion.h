// Tasks that share an exclusion run one at a time, in whatever order they become ready.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "runtime/work/job.h"

namespace heddle::runtime {

// Guarded by the graph's lock.
class Exclusion final : public RefCounted {
  friend class Exclusions;

  const Job* holder_ = nullptr;
  std::multimap<std::int64_t, Job*, std::greater<>> waiting_;  // By priority.
};

// Those of one task, which takes all of them or none.
class Exclusions {
 public:
  void assign(std::span<const Ref<Exclusion>> all) { all_.assign(all.begin(), all.end()); }
  bool empty() const { return all_.empty(); }

  // If it returns false, the job waits for one of them.
  bool take(Job& job) {
    const auto held = std::ranges::find_if(all_, [](const Ref<Exclusion>& one) { return one->holder_ != nullptr; });
    if (held != all_.end()) (*held)->waiting_.emplace(job.priority, &job);
    if (held != all_.end()) return false;
    for (const Ref<Exclusion>& exclusion : all_) exclusion->holder_ = &job;
    return true;
  }

  // Calls retry(Job&) for those that were waiting, until each exclusion has been taken again.
  template <class Retry>
  void release(const Job& job, Retry retry) {
    const std::vector<Ref<Exclusion>> all = std::exchange(all_, {});
    for (const Ref<Exclusion>& exclusion : all)
      if (exclusion->holder_ == &job) exclusion->holder_ = nullptr;
    for (const Ref<Exclusion>& exclusion : all)
      while (!exclusion->holder_ && !exclusion->waiting_.empty())
        retry(*exclusion->waiting_.extract(exclusion->waiting_.begin()).mapped());
  }

 private:
  std::vector<Ref<Exclusion>> all_;
};

}  // namespace heddle::runtime
