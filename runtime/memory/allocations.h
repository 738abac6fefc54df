// What one accelerator's memory is given to, and which of it to give up first.
#pragma once

#include <limits>
#include <map>

#include "runtime/backend/nodes.h"
#include "runtime/memory/replicas.h"

namespace heddle::runtime {

// Drivers are slow to allocate, so that is asked for, and answered later. A node has one request open at a time.
struct AllocationRequest {
  std::shared_ptr<Replicas> replicas;
  Range range;
  NodeId node;
  std::uint64_t frees_before;

  std::size_t bytes() const;  // To ask the device for.
};

class Allocations {
 public:
  Allocations(NodeId node, DeviceMemory& memory) : node_(node), memory_(memory) {}

  DeviceMemory& memory() const { return memory_; }

  // What tasks may plan on having. The driver and other programs need some too.
  std::uint64_t usable_bytes() const { return memory_.capacity() - memory_.capacity() / 16; }
  std::uint64_t free_bytes() const { return usable_bytes() - std::min(used_bytes_, usable_bytes()); }

  // The first of the handle's allocations that overlap the range, if any.
  Allocation* find(Replicas& replicas, Range range) const;
  SmallVector<Allocation*, 4> overlapping(Replicas& replicas, Range range) const;

  // The range to allocate: all of the handle while memory is plentiful, since later tasks may use the rest. Otherwise
  // it takes in the allocations that it must replace, if that makes it little larger.
  Range generous(Replicas& replicas, Range needed) const;

  // No allocation may overlap the range.
  AllocationRequest request(Replicas& replicas, Range range) const {
    return {replicas.shared_from_this(), range, node_, frees_};
  }
  void answer(const AllocationRequest& request, std::optional<DeviceAddress> address);
  // Whether the device has refused as much since anything was last freed.
  bool would_refuse(Range range) const { return range.size() >= refused_bytes_; }
  void forget_refusal() { refused_bytes_ = std::numeric_limits<std::uint64_t>::max(); }

  void free(Allocation& allocation);
  void pin(Allocation& allocation);
  void unpin(Allocation& allocation);
  void note_use(Allocation& allocation);

  std::size_t pinned_count() const { return pinned_count_; }
  // Of those that are not pinned. Null if there are none.
  Allocation* least_useful() const;
  const std::map<std::uint64_t, Allocation*>& by_last_use() const { return by_last_use_; }

  bool is_short = false;          // A task is waiting for memory there, or the device has refused some.
  std::uint32_t write_backs = 0;  // That have yet to end.

 private:
  NodeId node_;
  DeviceMemory& memory_;
  std::map<std::uint64_t, Allocation*> by_last_use_;
  std::uint64_t uses_ = 0;
  std::uint64_t frees_ = 0;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t refused_bytes_ = std::numeric_limits<std::uint64_t>::max();
  std::size_t pinned_count_ = 0;
};

}  // namespace heddle::runtime
