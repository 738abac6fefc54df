// The destructor callbacks of a context or a memory object.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

namespace heddle::icd {

// Calls them as it is destroyed, the latest first.
class CallbackStack {
 public:
  ~CallbackStack() {
    for (auto callback = callbacks_.rbegin(); callback != callbacks_.rend(); ++callback) (*callback)();
  }

  void push(std::function<void()> callback) {
    const std::lock_guard lock(mutex_);
    callbacks_.push_back(std::move(callback));
  }

 private:
  std::mutex mutex_;  // Guards callbacks_.
  std::vector<std::function<void()>> callbacks_;
};

}  // namespace heddle::icd
