// What the back end of a device with its own memory implements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "support/clock.h"
#include "support/id.h"
#include "support/range.h"

namespace heddle::runtime {

enum class DeviceAddress : std::uint64_t {};

constexpr DeviceAddress operator+(DeviceAddress address, std::uint64_t offset) {
  return DeviceAddress{static_cast<std::uint64_t>(address) + offset};
}

enum class NativeStream : std::uintptr_t {};

using HostId = Id<struct HostTag>;

// What sets apart a CPU or GPU of another host. All traffic between this host and the others shares one link.
struct Remote {
  HostId host;
  bool is_cpu = false;
  std::uint32_t cores = 1;  // Its tasks share them as the host's do, and their times are those of one core.
  Duration round_trip{};
  double bytes_per_nanosecond = 1;
};

struct DeviceAccess {
  Range addresses;
  bool writes;
};

// This device cannot take the work, and has changed nothing.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Code loaded on one device. The form of its parameters is agreed between the work and the back end. It may be
// destroyed on any thread.
class DeviceKernel {
 public:
  virtual ~DeviceKernel() = default;

  // Throws Declined if the launch is beyond the device's limits.
  virtual void check(std::span<const std::byte> parameters) const = 0;
  virtual void launch(std::span<std::byte> parameters) = 0;  // Queued. May alter the parameters.
};

// Queued operations run in order, some time after the call. One thread makes all the calls, unless a comment says
// otherwise. Errors are thrown as std::exception.
class Accelerator {
 public:
  using Ranges = std::span<const Range>;

  virtual ~Accelerator() = default;

  // These five are quick, and may be called from any thread.
  virtual std::string name() const = 0;
  virtual std::uint64_t capacity() const = 0;
  virtual bool is_usable() const = 0;  // False for good after an error that the device does not recover from.
  virtual bool can_fetch_from(const Accelerator& other) const = 0;
  virtual const Remote* remote() const { return nullptr; }

  virtual std::optional<DeviceAddress> allocate(std::size_t bytes) = 0;  // Nothing if memory is full.
  virtual void free(DeviceAddress address) = 0;                          // From any thread, once nothing uses it.

  virtual std::unique_ptr<DeviceKernel> load(const std::string& code, const std::string& entry) = 0;

  // For a remote CPU: all that the operations up to the next mark touch. They may pass any that they do not conflict
  // with, but the marks are reached in order.
  virtual void declare(std::span<const DeviceAccess> /*accesses*/) {}

  // Queued.
  virtual void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) = 0;
  virtual void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) = 0;
  // The back end's own name for the queue, such as a CUstream, ready for the calling thread to add operations to.
  virtual NativeStream native_stream() = 0;
  // Lets a thread of the program's make the calls, while the thread that usually does waits for it. The program's
  // thread is left as it was found.
  virtual void call_here(const std::function<void()>& calls) { calls(); }
  // Whether the program has allocated all these bytes on this device.
  virtual bool holds(DeviceAddress /*address*/, std::size_t /*bytes*/) { return false; }

  // Transfers of ranges that are offsets from both `from` and `to`. They overlap with queued operations, and have
  // ceased when they return or throw. Another thread uploads and fetches; any may download.
  virtual void upload(const std::byte* from, DeviceAddress to, Ranges ranges) = 0;
  virtual void download(DeviceAddress from, std::byte* to, Ranges ranges) = 0;
  void download(DeviceAddress from, std::span<std::byte> to) {
    download(from, to.data(), std::array{Range{0, to.size()}});
  }
  virtual void fetch(Accelerator& other, DeviceAddress from, DeviceAddress to, Ranges ranges) = 0;

  // Another thread calls await_mark once for each mark that succeeded. It blocks until what was queued before that
  // mark has run, and returns the device's time since the start_timing before the mark, if it can tell.
  virtual void start_timing() = 0;
  virtual void mark() = 0;
  virtual std::optional<Duration> await_mark() = 0;
};

}  // namespace heddle::runtime
