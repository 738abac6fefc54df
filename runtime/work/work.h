// What a task does: the bytes that it touches, and how each kind of worker runs it.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/backend/accelerator.h"
#include "runtime/backend/nodes.h"
#include "runtime/memory/access.h"
#include "runtime/work/load.h"
#include "runtime/work/runs.h"
#include "support/ref.h"

namespace heddle::runtime {

class Cut;

enum class Affinity : std::uint8_t {
  host,     // Runs only on the CPU.
  data,     // Is not worth a transfer: runs wherever its data is.
  compute,  // Runs on its queue's workers or, if none of them can take it, on the CPU.
  device,   // Runs on its queue's accelerators, or fails.
};

struct Traits {
  Affinity affinity = Affinity::host;
  // It has effects beyond its accesses, so in an ordered queue it overlaps with no other task.
  bool is_fence = false;
  // It may wait for something that the submitting thread has yet to do, so only a worker's own thread runs it.
  bool may_block = false;
  // Until it has a CpuRun that says otherwise: see there.
  bool may_run_long = false;
  // While it runs it may talk through its handles to tasks of other queues, so those need not wait for it. It must be
  // a fence, on a machine with one node.
  bool signals = false;
  // If the CPU may get it, its submitter calls on_cpu, and so meets any delay and any error.
  bool is_prepared_early = false;
  // It may expand into children: see Work::expand.
  bool is_recursive = false;
  int priority = 0;  // Of the tasks that are ready for a worker, the highest go first. Its queue's is added to it.
  std::uint32_t max_cores = std::numeric_limits<std::uint32_t>::max();  // That it can keep busy.
  double divisible_items = 0;  // Its work-items or bytes, if there is hope of a cut.

  // If it is a direct transfer: on a device that has a BoxCopier, it moves so many bytes with that, and blocks
  // meanwhile. It may access plain host memory even there.
  std::uint64_t direct_bytes = 0;

  bool computes() const { return affinity >= Affinity::compute; }
};

struct CutGoal {
  enum class Pieces { for_nodes, for_caches };

  Pieces pieces = Pieces::for_nodes;
  // The time that a cut might save. Work that is slow to analyse may give no cut until these add up to more.
  std::optional<Duration> at_stake;
};

// A value: it is filled in, then submitted as a WorkPtr, and never changes again. So any threads may use it at once,
// and it may be submitted many times. On its own it does nothing but make its accesses valid where it is placed.
// Implementations report a failure by throwing a std::exception.
class Work : public RefCounted, public Recycled {
 public:
  Work() = default;

  void add_access(Slice slice, Mode mode) { accesses_.emplace_back(slice, mode); }
  void add_accesses(Accesses more) { accesses_.insert(accesses_.end(), more.begin(), more.end()); }
  // Holds a reference for as long as the work exists. It is dropped with no lock of the runtime's held.
  void keep_alive(Ref<const RefCounted> owner) { owners_.push_back(std::move(owner)); }

  Accesses accesses() const { return {accesses_.data(), accesses_.size()}; }

  virtual std::string_view name() const { return accesses_.empty() ? "marker" : "access"; }

  // For placing it. On a CPU the time is that of one core; nothing means that it should be tried there.
  virtual bool suits(NodeId /*node*/) const { return true; }
  virtual std::optional<Duration> expected_on(NodeId /*node*/) const { return Duration{}; }
  // A quick guess at its time on the host, which takes no lock.
  virtual std::optional<Duration> pace() const { return expected_on(host_node); }

  // These may be slow, as they generate or load code. They give null if there is nothing to run. If on_device throws,
  // the task runs elsewhere; it comes before any data is moved.
  virtual std::unique_ptr<CpuRun> on_cpu() const { return nullptr; }
  virtual std::unique_ptr<DeviceRun> on_device(NodeId /*node*/, const Accelerator& /*device*/) const { return nullptr; }

  // Whether on_device would have to make or load code. A GPU then calls it on a thread of its own, and goes on.
  virtual bool lacks_code_on(NodeId /*node*/) const { return false; }
  // Whether it would leave much of a GPU idle, for long enough to repay running it beside others.
  virtual bool gains_from_overlap(NodeId /*node*/, const NodeDescription& /*gpu*/) const { return false; }

  struct Repeat {
    std::unique_ptr<DeviceRun> run;
    Duration time{};
  };
  // A run for a burst: it is quick to make, and its time is known. None if work like it has yet to be timed on that
  // node, or should be again.
  virtual Repeat repeat_on(NodeId /*node*/) const { return {}; }

  // Null if it cannot be cut. The work outlives the result.
  virtual std::shared_ptr<const Cut> cut(CutGoal /*goal*/) const { return nullptr; }

  // For recursive work that has become ready, and so is part of the load. Null if it is to run whole. Otherwise a run
  // that takes its place on the CPU, with none of its data moved, and submits its children: see Order::parent.
  virtual std::unique_ptr<CpuRun> expand(const Load& /*load*/) const { return nullptr; }

  Traits traits;

 private:
  AccessList accesses_;
  SmallVector<Ref<const RefCounted>, 1> owners_;
};

using WorkPtr = Ref<const Work>;

}  // namespace heddle::runtime
