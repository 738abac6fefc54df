// One handle's copies on the nodes of a machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <shared_mutex>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/data/validity.h"
#include "support/small_vector.h"

namespace heddle::runtime {

class Coherence;
class Handle;
struct Replicas;

// Room on an accelerator for one range of a handle. What it holds is valid only where the Validity says so.
struct Window {
  Replicas& replicas;
  const Range range;
  const DeviceAddress origin;  // Where the handle's first byte would be, which may lie outside the room.
  std::uint32_t pins = 0;      // The tasks and transfers that are using it.
  std::uint64_t last_use = 0;
  bool is_leaving = false;  // It has been written back to make room, and no task has used it since.
};

using Pins = SmallVector<Window*, 4>;

// Guarded by the mutex of its Coherence. Transfers share it with the handle, which they may outlive.
struct Replicas : std::enable_shared_from_this<Replicas> {
  struct OnNode {
    std::map<std::uint64_t, Window> windows;  // Disjoint, by their ends.
    std::uint32_t expected_uses = 0;          // By tasks that are placed there and have yet to start.
  };

  Replicas(Coherence& coherence, const Handle& handle, std::size_t nodes);

  Coherence& coherence;
  const Handle* const handle;  // Dangles once it is forgotten.
  std::byte* const host;
  const std::uint64_t size;
  const bool owns_host;
  Validity validity;
  std::vector<OnNode> nodes;

  // Kept only where the host's memory is limited.
  RangeMap<bool> resident;  // The host's copy has pages there.
  std::uint64_t resident_bytes = 0;
  std::uint64_t last_use_on_host = 0;
  std::uint32_t host_users = 0;

  bool is_forgotten = false;  // The handle has been released.

  std::shared_mutex host_in_use;  // Guards is_host_gone. A transfer shares it while it runs.
  bool is_host_gone = false;
};

}  // namespace heddle::runtime
