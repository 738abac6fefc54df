#include "runtime/lanes.h"

#include "support/attempt.h"

namespace heddle::runtime {

void ThreadLanes::open(NodeId node) {
  threads_[node.index()].reset(new Threads{SerialThread("heddle-issue"), SerialThread("heddle-complete"),
                                           SerialThread("heddle-inward"), SerialThread("heddle-outward")});
  if (!on_start_) return;
  for (SerialThread& thread : *threads_[node.index()]) thread.post([this, node] { on_start_(node); });
}

void ThreadLanes::post(NodeId node, Lane lane, Step step, Sequel sequel) {
  SerialThread& thread = (*threads_[node.index()])[static_cast<std::size_t>(lane)];
  if (!sequel) return thread.post(std::move(step));
  thread.post([step = std::move(step), sequel = std::move(sequel)] {
    const Clock::time_point began = Clock::now();
    const std::exception_ptr error = attempt(step);
    sequel(error, Clock::now() - began);
  });
}

}  // namespace heddle::runtime
