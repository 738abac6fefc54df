// Keeps the copies of handles on several nodes in step, moving bytes only when a task needs them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/handle.h"
#include "runtime/validity.h"
#include "runtime/work.h"

namespace heddle::runtime {

class Coherence;

// One handle's copies. Guarded by the mutex of its Coherence.
struct Replicas {
  struct Copy {
    std::optional<DeviceAddress> address;  // Of room for the whole handle.
    std::uint32_t pins = 0;
    std::list<Replicas*>::iterator in_residents;
  };

  Coherence& coherence;
  std::span<std::byte> host;
  bool owns_host;
  std::vector<Copy> copies;  // By node.
  Validity validity;
  std::uint32_t reuse = 0;  // Computations that have used it since it was last moved, or touched by other work.
  bool is_being_evicted = false;
};

// It has no threads of its own. Callers see to it that tasks which conflict are never handled at the same time. For a
// task on an accelerator they call pin, download until there is no source, upload, record_use and unpin; on the host,
// only download and record_use. Handles must not outlive it.
class Coherence {
 public:
  struct Locality {
    std::uint64_t bytes_to_move = 0;  // Counted twice if they go by way of the host.
    std::uint64_t bytes_held = 0;
    std::uint32_t reuse = 0;  // The least among the handles that would move.
  };

  struct Traffic {
    std::uint64_t uploaded = 0;
    std::uint64_t downloaded = 0;
    friend bool operator==(Traffic, Traffic) = default;
  };

  // The accelerators are nodes 1, 2 and so on.
  explicit Coherence(std::span<const std::unique_ptr<Accelerator>> accelerators);

  Locality locality(const Work& work, NodeId node);
  Traffic traffic(NodeId node) const;

  // Gives each of the work's handles room on the node, evicting the least recently used if it must, and keeps them
  // there until unpin. Returns false, with nothing pinned, if they do not fit.
  bool pin(const Work& work, NodeId node);
  void unpin(const Work& work, NodeId node);
  DeviceAddress address(const Location& location, NodeId node);

  // An accelerator that alone holds bytes which the work needs on `node`.
  std::optional<NodeId> next_source(const Work& work, NodeId node);
  // Brings those bytes to the host. Blocks.
  void download(const Work& work, NodeId node, NodeId source);
  // Queues copies from the host of what the node lacks.
  void upload(const Work& work, NodeId node);
  // Makes the node the only holder of what the work writes.
  void record_use(const Work& work, NodeId node);

  // Downloads what only the node holds, except into the program's own memory. Returns how many bytes that was; they do
  // not count as traffic.
  std::uint64_t evacuate(NodeId node);

  void forget(Replicas& replicas);
  // In a forked child, where the mutex may be locked for good: forget does nothing from now on.
  void abandon() { is_abandoned_ = true; }

 private:
  struct Memory {
    explicit Memory(Accelerator& device) : device(device) {}

    Accelerator& device;
    std::mutex download_mutex;       // Held from choosing bytes to download until they are recorded. Before mutex_.
    std::list<Replicas*> residents;  // Least recently used first.
    std::atomic<std::uint64_t> uploaded = 0;
    std::atomic<std::uint64_t> downloaded = 0;
  };

  struct Move {
    Replicas* replicas;
    Validity::Gap gap;
  };

  Memory& memory(NodeId node) { return memories_[node.index() - 1]; }
  Replicas& replicas_of(Handle& handle);
  std::vector<Move> moves(const Access& access, NodeId node);
  void carry(const Move& move, NodeId to, std::unique_lock<std::mutex>& lock);
  bool make_room(Replicas& replicas, NodeId node, std::unique_lock<std::mutex>& lock);
  bool evict_one(NodeId node);
  void write_back(Replicas& replicas, NodeId node, std::unique_lock<std::mutex>& lock);
  void drop(Replicas& replicas, NodeId node);

  std::mutex mutex_;  // Guards every Replicas and each list of residents. Not held during a transfer.
  std::condition_variable eviction_ended_;
  std::deque<Memory> memories_;
  bool is_abandoned_ = false;
};

}  // namespace heddle::runtime
