// A hold on a handle's host copy that lasts as long as some work does: see Work::keep_alive.
#pragma once

#include "runtime/handle.h"

namespace heddle::runtime {

// Takes over a hold that the caller has.
class HostHold final : public RefCounted {
 public:
  explicit HostHold(Handle& handle) : handle_(&handle) {}
  ~HostHold() override { handle_->let_go_of_host(); }

 private:
  Ref<Handle> handle_;
};

}  // namespace heddle::runtime
