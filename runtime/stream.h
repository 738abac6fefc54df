// An accelerator as the work that is placed on it sees it.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/accelerator.h"
#include "runtime/data/replicas.h"
#include "runtime/handle.h"

namespace heddle::runtime {

class Stream {
 public:
  Stream(NodeId node, Accelerator& device, const Pins& pins) : node_(node), device_(device), pins_(pins) {}

  NodeId node() const { return node_; }
  Accelerator& device() const { return device_; }

  // For a location in a handle that the work accesses. Not in Work::load. Only the bytes accessed need have room there.
  DeviceAddress address(const Location& location) const {
    for (const Window* window : pins_)
      if (window->replicas.handle == location.handle()) return window->origin + location.offset();
    // Never followed, but it must differ from null and from every other handle's, as the host's address does.
    return DeviceAddress{reinterpret_cast<std::uintptr_t>(location.host())};
  }

 private:
  NodeId node_;
  Accelerator& device_;
  const Pins& pins_;
};

}  // namespace heddle::runtime
