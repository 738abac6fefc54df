// The windows that one accelerator's memory is given to, and which of them to give up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "runtime/accelerator.h"
#include "runtime/data/replicas.h"

namespace heddle::runtime {

class DeviceMemory {
 public:
  DeviceMemory(NodeId node, Accelerator& device) : node_(node), device_(device) {}

  Accelerator& device() const { return device_; }
  // What tasks may plan on having. The driver and other programs need some too.
  std::uint64_t usable_bytes() const { return device_.capacity() - device_.capacity() / 16; }

  // The first of the handle's windows that overlap the range, if any.
  Window* find(Replicas& replicas, Range range) const;
  SmallVector<Window*, 4> overlapping(Replicas& replicas, Range range) const;
  // The range to make a window for: all of the handle while memory is plentiful, since later tasks may use the rest.
  // Otherwise it takes in the windows that it must replace, if that makes it little larger.
  Range generous(Replicas& replicas, Range needed) const;
  std::uint64_t room() const { return usable_bytes() - std::min(open_bytes_, usable_bytes()); }
  bool has_room_for(Range range) const { return open_bytes_ + range.size() <= usable_bytes(); }

  // No window may overlap the range. Null if memory is full. The lock is released meanwhile, since drivers are slow.
  Window* open(Replicas& replicas, Range range, std::unique_lock<std::mutex>& lock);
  void close(Window& window);

  void pin(Window& window);
  void unpin(Window& window);
  void touch(Window& window);
  std::size_t pinned_count() const { return pinned_count_; }

  // Of the windows that are not pinned. Null if there are none.
  Window* least_useful() const;
  const std::map<std::uint64_t, Window*>& windows() const { return by_last_use_; }

 private:
  NodeId node_;
  Accelerator& device_;
  std::map<std::uint64_t, Window*> by_last_use_;
  std::uint64_t uses_ = 0;
  std::uint64_t open_bytes_ = 0;
  std::size_t pinned_count_ = 0;
};

}  // namespace heddle::runtime
