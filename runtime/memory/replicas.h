// One handle's copies on the nodes of a machine.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "runtime/backend/device_memory.h"
#include "runtime/memory/handle.h"
#include "runtime/memory/validity.h"
#include "support/small_vector.h"

namespace heddle::runtime {

// Memory on a device for one range of a handle. What it holds is valid only where the Validity says so.
struct Allocation {
  Replicas& replicas;
  const Range range;
  const DeviceAddress origin;  // Where the handle's first byte would be, which may lie outside the allocation.
  std::uint32_t pins = 0;      // The tasks and transfers that are using it.
  std::uint64_t last_use = 0;
  bool is_leaving = false;  // It has been written back so that it can be evicted, and no task has used it since.
};

using Pins = SmallVector<Allocation*, 4>;

// Guarded as its Coherence is. Transfers share it with the handle, which they may outlive.
struct Replicas : std::enable_shared_from_this<Replicas> {
  using ReleaseHook = std::function<void(Replicas&)>;

  struct OnNode {
    std::map<std::uint64_t, Allocation> allocations;  // Disjoint, by their ends.
    std::uint32_t expected_uses = 0;                  // By tasks that are placed there and have yet to start.
  };

  Replicas(const Handle& handle, std::size_t nodes, const ReleaseHook& on_release)
      : on_release(on_release),
        handle(&handle),
        host(handle.host()),
        size(handle.size()),
        owns_host(handle.owns_host()),
        nodes(nodes) {}

  // Returns once no transfer can touch the host's copy. It may wait, so call it with no lock held.
  void detach_from_host() {
    const std::scoped_lock wait_for_transfers(host_in_use);
    is_host_gone = true;
  }

  const ReleaseHook& on_release;
  const Handle* const handle;  // Dangles once it is forgotten.
  std::byte* const host;
  const std::uint64_t size;
  const bool owns_host;
  Validity validity;
  std::vector<OnNode> nodes;
  bool is_forgotten = false;  // The handle has been released.

  std::shared_mutex host_in_use;  // Guards is_host_gone. A transfer shares it while it runs.
  bool is_host_gone = false;
};

}  // namespace heddle::runtime
