// For tests: a queue together with its runtime.
#pragma once

#include "runtime/runtime.h"

namespace heddle {

class TestQueue {
 public:
  using Submitted = Ref<runtime::Task>;

  TestQueue(runtime::Runtime& runtime, const runtime::WorkerSet& workers, runtime::QueueOptions options = {})
      : runtime_(&runtime), queue_(make_ref<runtime::Queue>(workers, options)) {}

  runtime::Queue& operator*() const { return *queue_; }

  Submitted submit(runtime::WorkPtr work, runtime::Waits waits = {}) const {
    return runtime_->submit(*queue_, std::move(work), waits);
  }
  Submitted marker() const {
    return runtime_->submit(*queue_, make_ref<runtime::Work>(), {}, runtime::Order::Kind::marker);
  }
  Submitted barrier(runtime::Waits waits) const {
    return runtime_->submit(*queue_, make_ref<runtime::Work>(), waits, runtime::Order::Kind::barrier);
  }
  void finish() const { runtime_->finish(*queue_); }

 private:
  runtime::Runtime* runtime_;
  Ref<runtime::Queue> queue_;
};

}  // namespace heddle
