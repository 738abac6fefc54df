// What each node has loaded and learned of one kernel.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "compiler/compiler.h"
#include "runtime/accelerator.h"
#include "runtime/timings.h"
#include "runtime/workers.h"

namespace heddle::machine {

struct KernelRecord {
  struct OnNode {
    auto& code_for(compiler::PtxVariant variant) { return code[static_cast<std::size_t>(variant)]; }

    // Used only by the thread that issues work to the node.
    std::array<std::unique_ptr<runtime::DeviceKernel>, 2> code;
    std::atomic<bool> cannot_load = false;
  };

  explicit KernelRecord(std::string_view timings_key);

  OnNode& on(runtime::NodeId node) { return nodes[node.index()]; }

  const std::uint64_t serial;  // No other kernel of the process has it.
  const std::shared_ptr<runtime::Timings> timings;
  std::atomic<Duration::rep> time_in_chains = 0;  // Of its launches that might have been tiled.
  std::vector<OnNode> nodes;
  std::atomic<bool> has_cpu_code = false;  // For some launch.
};

}  // namespace heddle::machine
