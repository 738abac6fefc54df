// What a task does: the bytes that it touches, and its implementation for each kind of worker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/handle.h"
#include "runtime/workers.h"
#include "support/clock.h"
#include "support/range.h"
#include "support/small_vector.h"

namespace heddle::runtime {

class Stream;
struct Traced;

enum class Mode {
  read,
  update,     // May read, and may write any of the bytes or none.
  overwrite,  // Is certain to write every byte, and reads none first.
};

struct Access {
  Ref<Handle> handle;  // Null for plain host memory.
  Range addresses;     // On the host, so that a handle and a pointer into its host copy are seen to overlap.
  Mode mode;

  bool writes() const { return mode != Mode::read; }
  Range offsets() const {
    const auto base = reinterpret_cast<std::uintptr_t>(handle->host());
    return {addresses.begin - base, addresses.end - base};
  }
};

// Work as the CPU sees it: independent parts, which the cores share out.
struct CpuPlan {
  std::uint64_t parts = 0;
  std::size_t scratch_bytes = 0;
  std::optional<Duration> expected;  // On one core, if known.
  bool is_surely_tiny = false;       // Whatever its data, it would not repay waking a core.
};

// On its own, work that does nothing but make its accesses valid where it is placed. Implementations report a failure
// by throwing a std::exception.
class Work : public Recycled {
 public:
  Work() = default;
  Work(const Work&) = delete;
  virtual ~Work() = default;

  enum class Affinity {
    host,     // Runs only on the CPU.
    data,     // Is not worth a transfer: runs wherever its data is.
    compute,  // Runs on the sequence's workers.
  };

  void add_access(Slice slice, Mode mode) {
    const auto first = reinterpret_cast<std::uintptr_t>(slice.start.host());
    accesses_.push_back({Ref(slice.start.handle()), {first, first + slice.bytes}, mode});
  }
  // Holds a reference for as long as the work exists. It is dropped with no lock of the runtime's held.
  void keep_alive(Ref<RefCounted> owner) { owners_.push_back(std::move(owner)); }
  std::span<const Access> accesses() const { return {accesses_.data(), accesses_.size()}; }

  Affinity affinity = Affinity::host;
  // It has effects beyond its accesses, so in an ordered sequence it overlaps with no other task.
  bool is_fence = false;
  // It may wait for something that the submitting thread has yet to do, so only a worker's own thread runs it.
  bool may_block = false;
  // It may take far longer than it has before, so its submitter neither runs it nor stops to wait for it.
  bool may_run_long = false;
  // While it runs it may talk through its handles to tasks of other sequences, so those do not wait for it unless they
  // are linked. It must be a fence, on a machine with one node.
  bool signals = false;
  // Of the tasks that are ready for a worker, those with the highest go first. Its sequence's is added to it.
  int priority = 0;
  // The most cores that it can keep busy.
  std::uint32_t max_cores = std::numeric_limits<std::uint32_t>::max();
  // With one part: it needs a core to itself, whose number is put here before the part runs.
  bool needs_core = false;
  std::uint32_t core = 0;
  // It fills the cores, and may be quicker together with more such work: see take_on.
  bool runs_in_tiles = false;
  // Its task's record, from its submission on. Null unless there is a tracer.
  std::shared_ptr<Traced> traced;

  // For traces.
  virtual std::string_view name() const { return accesses_.empty() ? "marker" : "access"; }

  // The same work, to be submitted in its place; this one then never is. Only work that can be recorded has it.
  virtual std::unique_ptr<Work> again() const { return nullptr; }

  // Called once on the submitting thread, for slow preparations such as generating code.
  virtual void prepare(NodeSet /*candidates*/) {}

  // On the CPU: plan_for_cpu, then run_parts from any number of threads at once until each part has run, then
  // finish_on_cpu with an estimate of the time that one core would have taken.
  virtual CpuPlan plan_for_cpu() { return {.expected = Duration{}}; }
  virtual void run_parts(std::uint64_t /*first*/, std::uint64_t /*end*/, std::byte* /*scratch*/) {}
  virtual void finish_on_cpu(Duration /*one_core_time*/) {}
  // Perhaps after plan_for_cpu, if it runs in tiles: `followers` do too, and each waits only for this work and for
  // earlier followers. It may take on running some of the first, which then plan no parts, and give its new plan.
  virtual std::optional<CpuPlan> take_on(std::span<Work* const> /*followers*/, std::uint32_t /*cores*/) { return {}; }

  // On an accelerator: load comes before any data is moved, issue queues the operations, and finish_on_accelerator
  // follows once they have all run. If load throws, or issue throws Declined, the task runs elsewhere.
  virtual void load(const Stream& /*stream*/) {}
  virtual void issue(const Stream& /*stream*/) {}
  virtual void finish_on_accelerator(const Stream& /*stream*/, Duration /*time*/) {}

  // For placing and pacing it. On the host the time is that of one core. Work that rules out every node, the host
  // included, fails.
  virtual NodeSet ruled_out() const { return {}; }
  virtual std::optional<Duration> expected_on(NodeId /*node*/) const { return Duration{}; }

  // Work that may be cut has several slabs, of about equal cost. A piece is work for a range of them, with its own
  // accesses and times, and is never prepared. Pieces run in place of the whole, at once and on any nodes, but only if
  // none writes bytes that another accesses: the runtime checks that. Neither function may call the runtime.
  virtual std::uint64_t slabs() const { return 1; }
  virtual std::unique_ptr<Work> piece(Range /*slabs*/) const { return nullptr; }

 protected:
  Work& operator=(const Work&) = default;  // For `again`.

 private:
  SmallVector<Access, 4> accesses_;
  SmallVector<Ref<RefCounted>, 1> owners_;
};

using WorkPtr = std::unique_ptr<Work>;

}  // namespace heddle::runtime
