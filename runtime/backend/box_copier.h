// Copies straight between the program's memory and a device's, and within a device, of bytes that may have gaps.
#pragma once

#include <array>
#include <variant>

#include "runtime/backend/device_memory.h"

namespace heddle::runtime {

// Bytes in a row, rows in a slice, slices.
using BoxSize = std::array<std::size_t, 3>;

// A pitch is not used if there is only one row, or one slice.
struct BoxPlace {
  std::variant<std::byte*, DeviceAddress> start;
  std::size_t row_pitch;
  std::size_t slice_pitch;
};

class BoxCopier {
 public:
  virtual ~BoxCopier() = default;

  // At least one place is on the device. It blocks as a transfer does, and is called by the threads that would make
  // one.
  virtual void copy(const BoxPlace& from, const BoxPlace& to, BoxSize size) = 0;
};

}  // namespace heddle::runtime
