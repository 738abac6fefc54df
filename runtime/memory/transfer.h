// Some ranges of one handle on their way from one node to another.
#pragma once

#include <memory>
#include <vector>

#include "runtime/memory/replicas.h"
#include "runtime/trace/tracer.h"

namespace heddle::runtime {

enum class Route { upload, download, peer };

// Its allocations are pinned until it ends.
struct Transfer {
  enum class Purpose {
    fetch,       // A task needs the bytes.
    write_back,  // It frees a device's memory.
    spill,       // It frees the host's.
  };

  struct End {
    NodeId node;
    DeviceMemory* memory = nullptr;  // Null on the host, as is the allocation.
    Allocation* allocation = nullptr;
  };

  std::shared_ptr<Replicas> replicas;
  End from;
  End to;
  Purpose purpose;
  std::shared_ptr<Traced> cause;
  std::vector<Range> ranges;
  std::uint64_t bytes = 0;

  Route route() const { return !from.memory ? Route::upload : !to.memory ? Route::download : Route::peer; }
  NodeId carrier() const { return to.memory ? to.node : from.node; }  // The accelerator that does the work.

  // Blocks, and needs no lock. Returns false if it was dropped, as the handle has been released. Throws what the
  // device throws.
  bool run() const {
    const std::shared_lock lock(replicas->host_in_use);
    if (replicas->is_host_gone) return false;
    switch (route()) {
      case Route::upload: to.memory->upload(replicas->host, to.allocation->origin, ranges); break;
      case Route::download: from.memory->download(from.allocation->origin, replicas->host, ranges); break;
      case Route::peer: to.memory->fetch(*from.memory, from.allocation->origin, to.allocation->origin, ranges); break;
    }
    return true;
  }
};

}  // namespace heddle::runtime
