// A device's memory, and transfers to and from it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "support/range.h"

namespace heddle::runtime {

enum class DeviceAddress : std::uint64_t {};

constexpr DeviceAddress operator+(DeviceAddress address, std::uint64_t offset) {
  return DeviceAddress{static_cast<std::uint64_t>(address) + offset};
}

class DeviceMemory {
 public:
  using Ranges = std::span<const Range>;

  virtual ~DeviceMemory() = default;

  // These four are quick, and may be called from any thread.
  virtual std::uint64_t capacity() const = 0;
  virtual bool is_usable() const = 0;  // False for good after an error that the device does not recover from.
  virtual bool can_fetch_from(const DeviceMemory& other) const = 0;
  virtual void free(DeviceAddress address) = 0;

  virtual std::optional<DeviceAddress> allocate(std::size_t bytes) = 0;  // Nothing if it is full.

  // The ranges are offsets from both `from` and `to`. Transfers overlap with the stream's operations, and have ceased
  // when they return or throw. A second thread uploads and fetches; any may download.
  virtual void upload(const std::byte* from, DeviceAddress to, Ranges ranges) = 0;
  virtual void download(DeviceAddress from, std::byte* to, Ranges ranges) = 0;
  virtual void fetch(DeviceMemory& other, DeviceAddress from, DeviceAddress to, Ranges ranges) = 0;

  void download(DeviceAddress from, std::span<std::byte> to) {
    download(from, to.data(), std::array{Range{0, to.size()}});
  }
};

}  // namespace heddle::runtime
