// One execution of some work, on the CPU or on an accelerator. The work outlives it.
#pragma once

#include <optional>

#include "runtime/backend/accelerator.h"
#include "runtime/backend/nodes.h"
#include "runtime/memory/replicas.h"
#include "support/recycled.h"

namespace heddle::runtime {

// Work as the CPU sees it: independent parts, which the cores share out.
struct CpuPlan {
  std::uint64_t parts = 0;
  std::size_t scratch_bytes = 0;
  std::optional<Duration> expected;  // On one core, if known.
  bool is_surely_tiny = false;       // Whatever its data, it would not repay waking a core.
  bool needs_core = false;           // Its one part must be told which core it has to itself.
  std::uint64_t row_parts = 1;       // Its parts form rows of this many, which are quicker when several run together.
};

struct Core {
  std::byte* scratch = nullptr;
  std::uint32_t index = 0;  // Only if the plan needs it.
};

class CpuRun : public Recycled {
 public:
  virtual ~CpuRun() = default;

  // Once its data is on the host: plan, then run from any number of threads until each part has run, then finish.
  virtual CpuPlan plan() = 0;
  virtual void run(Range parts, Core core) = 0;
  virtual void finish() {}
  // An estimate of what one core would have taken, if it ran on its own. Unless the scheduler had to weigh it, the
  // time is of use only for its pace.
  virtual void learn(Duration /*one_core_time*/, bool /*was_weighed*/) {}

  // It may take far longer than it has before, so its submitter neither runs it nor stops to wait for it.
  bool may_run_long = false;
};

// An accelerator as the work that is placed on it sees it.
struct DeviceView {
  // For a location in a handle that the work accesses. Only the bytes accessed need have memory there.
  DeviceAddress address(const Location& location) const {
    for (const Allocation* allocation : pins)
      if (allocation->replicas.handle == location.handle()) return allocation->origin + location.offset();
    // Never followed, but it must differ from null and from every other handle's, as the host's address does.
    return DeviceAddress{reinterpret_cast<std::uintptr_t>(location.host())};
  }

  NodeId node;
  Stream& stream;
  DeviceMemory& memory;
  const Pins& pins;
  BoxCopier* boxes = nullptr;  // Only for a direct transfer, which leaves the stream alone.
};

class DeviceRun : public Recycled {
 public:
  virtual ~DeviceRun() = default;

  // Puts its operations on the stream. If it throws Declined, the task runs elsewhere.
  virtual void issue(const DeviceView& device) = 0;
  // Once they have all run, unless that was in a burst.
  virtual void finish(const DeviceView& /*device*/, Duration /*time*/) {}
  // Its burst took far longer than its members had said.
  virtual void note_late_burst() {}
};

}  // namespace heddle::runtime
