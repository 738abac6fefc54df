// Ready-made work that moves and fills memory, for Sequence::submit. Callers have checked the bounds. The work keeps
// its handles alive; plain host memory must stay valid until the task is done.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>

#include "runtime/handle.h"
#include "runtime/work.h"

namespace heddle::machine {

using runtime::Location;
using runtime::Slice;
using runtime::WorkPtr;

// Bytes in a row, rows in a slice, slices.
using BoxSize = std::array<std::size_t, 3>;

// How a box lies in memory. A pitch is not used if there is only one row, or one slice.
struct Box {
  Location start;  // Its first byte.
  std::size_t row_pitch;
  std::size_t slice_pitch;
};

// The two sides share no byte, or else are the very same bytes.
WorkPtr copy(Location from, Location to, std::size_t bytes);
WorkPtr copy(const Box& from, const Box& to, BoxSize size);

// The pattern, of 1 to 128 bytes, is copied. The slice, or each row, is a whole number of patterns.
WorkPtr fill(Slice to, std::span<const std::byte> pattern);
WorkPtr fill(const Box& to, BoxSize size, std::span<const std::byte> pattern);

// Once the task is complete the program may use the slice at its host address as `mode` says, until it submits unmap
// with the same slice and mode. For a box, give the slice from its first byte to its last, and never Mode::overwrite.
WorkPtr map(Slice slice, runtime::Mode mode);
WorkPtr unmap(Slice slice, runtime::Mode mode);

enum class Destination { host, workers };
// Moves the slices ahead of their use. With `keep_contents` false they may become undefined instead.
WorkPtr migrate(std::span<const Slice> slices, Destination destination, bool keep_contents);

// Calls `function` on a worker's thread, as a fence, with `slices` ready to be read and written at their host
// addresses. The function object is destroyed once it has run, or once the task has failed.
WorkPtr host_function(std::function<void()> function, std::span<const Slice> slices = {});

}  // namespace heddle::machine
