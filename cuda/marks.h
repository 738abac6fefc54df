// Events that tell when the work on a stream has run, and how long it took.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "cuda/context.h"
#include "support/clock.h"

namespace heddle::cuda {

// As runtime::Accelerator describes them. An event that cannot be recorded costs a time or a wait, and fails no task.
class Marks {
 public:
  Marks(Context& context, CUstream stream) : context_(context), stream_(stream) {}

  void start_timing();
  void mark();
  std::optional<Duration> await();

 private:
  struct Span {
    CUevent start = nullptr;
    CUevent end = nullptr;  // If null, it has been reached.
  };

  CUevent record();

  Context& context_;
  CUstream stream_;
  CUevent start_ = nullptr;
  std::mutex mutex_;  // Guards the rest.
  std::deque<Span> spans_;
  std::vector<CUevent> spares_;
};

}  // namespace heddle::cuda
