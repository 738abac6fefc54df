// What a back end implements if its nodes can keep the bytes that outgrow the host's memory.
#pragma once

#include <optional>

#include "runtime/memory/allocations.h"

namespace heddle::runtime {

class Coherence;

class Spiller {
 public:
  virtual ~Spiller() = default;

  // The host's copy has been given pages there.
  virtual void note_on_host(Replicas& replicas, Range range) = 0;
  // A task on the host uses its handles from its first fetch until it has executed.
  virtual void note_use(Replicas& replicas, bool is_in_use) = 0;
  virtual void forget(Replicas& replicas) = 0;

  virtual bool is_host_full() const = 0;
  virtual bool is_spilling() const = 0;

  // Frees what it can if the host is full, and begins to move more away. It may need an allocation first, on the node
  // that it returns; once that is free to allocate, it gives the request, if there is still reason to.
  virtual std::optional<NodeId> relieve(Coherence& coherence) = 0;
  virtual std::optional<AllocationRequest> take_request(Coherence& coherence, NodeId node) = 0;
  // Its request has been answered, or its transfer has ended.
  virtual void end_step() = 0;
};

}  // namespace heddle::runtime
