// What a back end gives the runtime for each device that has memory of its own: a description, and three interfaces.
// They report errors by throwing std::exception. Unless a comment says otherwise, one thread makes a device's calls.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/backend/box_copier.h"
#include "runtime/backend/code_loader.h"
#include "runtime/backend/device_memory.h"
#include "runtime/backend/nodes.h"
#include "runtime/backend/stream.h"
#include "support/clock.h"

namespace heddle::runtime {

// What programs that were written for NVIDIA's driver ask about a GPU.
struct GpuFacts {
  std::array<std::uint32_t, 2> compute_capability;
  std::uint32_t registers_per_block;
  std::uint32_t warp_size;
  std::uint32_t copy_engines;
  bool has_watchdog;
  bool is_integrated;
  std::array<std::uint32_t, 3> pci;  // Domain, bus and device.
  std::array<unsigned char, 16> uuid;
  std::size_t local_bytes;  // The most that a work-group can have.
};

struct NodeDescription {
  std::string name;  // "cuda0", "b/cpu".
  std::string model;
  // Its tasks share its compute units as the host's share its cores, and their times are those of one core.
  bool is_cpu = false;
  bool is_local = true;  // A driver in this process runs it, and shuts down among the exit handlers.
  std::uint32_t compute_units = 1;
  std::uint32_t clock_mhz = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t cache_bytes = 0;
  std::string bus_id;           // Empty unless it is on this host's PCI bus.
  Duration round_trip{};        // For an order to reach it, and the answer to come back.
  std::optional<GpuFacts> gpu;  // Only for one of this host.

  std::uint32_t cores() const { return is_cpu ? compute_units : 1; }
};

struct Accelerator {
  NodeDescription description;
  std::shared_ptr<DeviceMemory> memory;
  std::shared_ptr<Stream> stream;
  std::shared_ptr<CodeLoader> loader;  // Null if it runs no kernels of ours.

  // Short cuts, which it need not offer.
  std::vector<std::shared_ptr<Stream>> more_streams;  // None, or all after the first.
  std::vector<std::shared_ptr<BurstStream>> bursts;   // None, or one for each of max_streams.
  std::shared_ptr<BoxCopier> boxes;

  std::uint32_t streams() const { return static_cast<std::uint32_t>(1 + more_streams.size()); }
  Stream& stream_at(StreamId id) const { return id == StreamId{} ? *stream : *more_streams[id.index() - 1]; }
};

}  // namespace heddle::runtime
