// An accelerator as the work that is placed on it sees it.
#pragma once

#include "runtime/accelerator.h"
#include "runtime/coherence.h"

namespace heddle::runtime {

class Stream {
 public:
  Stream(NodeId node, Accelerator& device, Coherence& coherence)
      : node_(node), device_(device), coherence_(coherence) {}

  NodeId node() const { return node_; }
  Accelerator& device() const { return device_; }
  // For a location in a handle that the work accesses. Not in Work::load.
  DeviceAddress address(const Location& location) const { return coherence_.address(location, node_); }

 private:
  NodeId node_;
  Accelerator& device_;
  Coherence& coherence_;
};

}  // namespace heddle::runtime
