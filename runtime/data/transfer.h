// Some ranges of one handle on their way from one node to another.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/data/replicas.h"

namespace heddle::runtime {

enum class Route { upload, download, peer };

// Its windows are pinned until it ends.
struct Transfer {
  struct End {
    NodeId node;
    Accelerator* device = nullptr;  // Null on the host, as is the window.
    Window* window = nullptr;
  };

  std::shared_ptr<Replicas> replicas;
  End from;
  End to;
  bool is_write_back = false;  // It makes room, and no task is waiting for the bytes.
  std::vector<Range> ranges;
  std::uint64_t bytes = 0;
  bool is_spill = false;  // It makes room on the host.

  Route route() const { return !from.device ? Route::upload : !to.device ? Route::download : Route::peer; }
  NodeId carrier() const { return to.device ? to.node : from.node; }  // The accelerator that does the work.

  // Blocks, and needs no lock. Returns false if it was dropped, as the handle has been released. Throws what the
  // device throws.
  bool run() const {
    const std::shared_lock lock(replicas->host_in_use);
    if (replicas->is_host_gone) return false;
    switch (route()) {
      case Route::upload: to.device->upload(replicas->host, to.window->origin, ranges); break;
      case Route::download: from.device->download(from.window->origin, replicas->host, ranges); break;
      case Route::peer: to.device->fetch(*from.device, from.window->origin, to.window->origin, ranges); break;
    }
    return true;
  }
};

}  // namespace heddle::runtime
