// The one address space that all devices share: their allocations, and the host memory that is pinned.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "support/id.h"

namespace heddle::standin {

using DeviceId = Id<struct DeviceTag>;

// What memory holds until it is first written.
inline constexpr std::byte garbage{0xA5};

struct Region {
  enum class Kind { device, module_variable, module_constant, host_allocated, host_registered };

  bool on_host() const { return kind == Kind::host_allocated || kind == Kind::host_registered; }
  bool holds(std::uint64_t first, std::uint64_t count) const {
    return first - address < size && count <= size - (first - address);
  }
  std::byte* at(std::uint64_t first) const { return bytes + (first - address); }

  Kind kind = Kind::device;
  DeviceId owner;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::byte* bytes = nullptr;
  std::vector<std::byte> storage;  // Empty for registered memory, which is the program's.
};

// Device addresses are not valid on the host, are never reused, and have gaps between them. So a stray access from
// either side faults.
class Memory {
 public:
  explicit Memory(std::vector<std::uint64_t> capacities) : free_(std::move(capacities)) {}

  std::shared_ptr<const Region> allocate(Region::Kind kind, DeviceId owner, std::uint64_t size);
  void register_host(DeviceId owner, std::byte* bytes, std::uint64_t size);
  void release(Region::Kind kind, std::uint64_t address);
  void release_all(DeviceId owner);

  // The region that holds the address, or null.
  std::shared_ptr<const Region> find(std::uint64_t address) const;
  std::uint64_t free_bytes(DeviceId device) const;

 private:
  using Regions = std::map<std::uint64_t, std::shared_ptr<const Region>>;
  Regions::iterator erase(Regions::iterator position);

  mutable std::mutex mutex_;  // Guards all that follows.
  std::vector<std::uint64_t> free_;
  Regions regions_;
  std::uint64_t next_address_ = std::uint64_t{0x0D} << 56 | std::uint64_t{0xD0} << 48;
};

}  // namespace heddle::standin
