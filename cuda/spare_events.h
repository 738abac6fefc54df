// Events of one kind that are not in use. Making one is slower than recording it.
#pragma once

#include <mutex>
#include <vector>

#include "cuda/context.h"

namespace heddle::cuda {

// For any threads, which are left with the context that they had.
class SpareEvents {
 public:
  explicit SpareEvents(unsigned flags) : flags_(flags) {}

  CUevent take(Context& context) {
    const std::scoped_lock lock(mutex_);
    if (events_.empty()) context.call_while_pushed([&] { events_.push_back(context.make_event(flags_)); });
    CUevent event = events_.back();
    events_.pop_back();
    return event;
  }

  void give_back(CUevent event) {  // It may be null.
    const std::scoped_lock lock(mutex_);
    if (event) events_.push_back(event);
  }

 private:
  const unsigned flags_;
  std::mutex mutex_;  // Guards events_.
  std::vector<CUevent> events_;
};

}  // namespace heddle::cuda
