// Operations that a device runs some time after the call, and the events that tell when it has.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runtime/backend/code_loader.h"
#include "runtime/backend/device_memory.h"
#include "support/clock.h"

namespace heddle::runtime {

struct DeviceAccess {
  Range addresses;
  bool writes;
};

class Event {
 public:
  virtual ~Event() = default;

  // Blocks until the operations before the event have run. Gives the device's time since Stream::begin, if it can tell.
  // Another thread calls it, once for each event and in their order.
  virtual std::optional<Duration> wait() = 0;
  // Whether `wait` is certain not to block.
  virtual bool has_passed() { return false; }
};

// One task's operations lie between `begin` and `record`.
class Stream {
 public:
  virtual ~Stream() = default;

  // A CPU is told all that the operations touch, and may run them beside earlier ones that they do not conflict with.
  // Any other device is told nothing, and runs its operations in order.
  virtual void begin(std::span<const DeviceAccess> accesses) = 0;
  // The kernel is from this device's loader. The block may be altered.
  virtual void launch(DeviceKernel& kernel, std::span<std::byte> launch_block) = 0;
  virtual void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) = 0;
  virtual void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) = 0;
  virtual std::unique_ptr<Event> record() = 0;
};

// The same stream, for bursts: brief tasks that share one event, and are not timed. Any thread may call it, and wait
// for its events, though never while another is between Stream::begin and Stream::record. Its `begin` opens a burst. It
// may hold operations back until `flush` or `record`; their errors then come from the event.
class BurstStream : public Stream {
 public:
  virtual void flush() = 0;
  // The next operation is a step of a recording: the others follow with no delay of the program's.
  virtual void note_replay() = 0;
};

}  // namespace heddle::runtime
