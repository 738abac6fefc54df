#include "runtime/execute/executor.h"

#include "support/attempt.h"

namespace heddle::runtime {

void ThreadExecutor::open(NodeId node) {
  if (threads_[node.index()]) return;
  threads_[node.index()].reset(new Threads{SerialThread("heddle-load"), SerialThread("heddle-issue"),
                                           SerialThread("heddle-complete"), SerialThread("heddle-inward"),
                                           SerialThread("heddle-outward"), SerialThread("heddle-watch")});
  if (!on_start_) return;
  for (SerialThread& thread : *threads_[node.index()]) thread.post([this, node] { on_start_(node); });
}

void ThreadExecutor::post(NodeId node, DeviceThread thread, Step step, Sequel sequel) {
  SerialThread& chosen = (*threads_[node.index()])[static_cast<std::size_t>(thread)];
  if (!sequel) return chosen.post(std::move(step));
  chosen.post([step = std::move(step), sequel = std::move(sequel)] {
    const Clock::time_point began = Clock::now();
    const std::exception_ptr error = attempt(step);
    sequel(error, Clock::now() - began);
  });
}

}  // namespace heddle::runtime
