// A machine's accelerators, and how work is shared out between them and the CPU.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/lanes.h"
#include "support/placement.h"

namespace heddle::runtime {

class Models;

struct Offload {
  std::vector<std::unique_ptr<Accelerator>> accelerators;  // Nodes 1, 2 and so on.
  Policy policy = Policy::earliest_finish;
  Splitting splitting = Splitting::when_it_pays;
  std::uint32_t seed = 1;        // For the random policy.
  Models* models = nullptr;      // Keeps the links' speeds, which are otherwise learned afresh.
  std::unique_ptr<Lanes> lanes;  // Plain threads, if null.
  // What the host's copies of allocated handles may take, beyond which remote CPUs keep the least recently used.
  std::optional<std::uint64_t> host_bytes;
};

}  // namespace heddle::runtime
