// What each node has loaded and learned of one kernel.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/clock.h"
#include "runtime/workers.h"

namespace heddle::machine {

// The time of a kernel's launches on one node, taken to be proportional to their work-items. It rises at once and falls
// by steps: a long launch taken for a short one would run on one core, while the opposite mistake costs little.
class CostModel {
 public:
  std::optional<runtime::Duration> expected(double items) const;
  void observe(double items, runtime::Duration time);

 private:
  std::atomic<double> nanoseconds_per_item_ = 0;  // Racing observations may be lost.
};

struct KernelRecord {
  struct OnNode {
    // GPUs of one model share it, or noise in their timings would move data back and forth between them.
    std::shared_ptr<CostModel> cost;
    std::unique_ptr<runtime::DeviceKernel> code;  // Used only by the thread that issues work to the node.
    std::atomic<bool> cannot_load = false;
  };

  KernelRecord();

  OnNode& on(runtime::NodeId node) { return nodes[node.index()]; }

  std::vector<OnNode> nodes;
};

}  // namespace heddle::machine
