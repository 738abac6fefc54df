// Commands that move and fill memory. Callers have checked the bounds. The work keeps its handles alive; plain host
// memory must stay valid until the task is done.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "runtime/work/work.h"

namespace heddle::commands {

using runtime::BoxSize;
using runtime::Location;
using runtime::Slice;

// How a box lies in memory. A pitch is not used if there is only one row, or one slice.
struct Box {
  Location start;  // Its first byte.
  std::size_t row_pitch;
  std::size_t slice_pitch;
};

// The two sides share no byte, or else are the very same bytes.
Ref<runtime::Work> copy(Location from, Location to, std::size_t bytes);
Ref<runtime::Work> copy(const Box& from, const Box& to, BoxSize size);

// The pattern, of 1 to 128 bytes, is copied. The slice, or each row, is a whole number of patterns.
Ref<runtime::Work> fill(Slice to, std::span<const std::byte> pattern);
Ref<runtime::Work> fill(const Box& to, BoxSize size, std::span<const std::byte> pattern);

// Once the task is complete the program may use the slice at its host address as `mode` says, until it submits unmap
// with the same slice and mode. For a box, give the slice from its first byte to its last, and never Mode::overwrite.
Ref<runtime::Work> map(Slice slice, runtime::Mode mode);
Ref<runtime::Work> unmap(Slice slice, runtime::Mode mode);

// Moves the slices ahead of their use: to whichever of `accelerators` is among its queue's workers and nearest, or else
// to the host. With `keep_contents` false they may become undefined instead.
Ref<runtime::Work> migrate(std::span<const Slice> slices, const runtime::NodeSet& accelerators, bool keep_contents);

// Calls `function` on a worker's thread, as a fence, with `slices` ready to be read and written at their host
// addresses. The function object is destroyed once it has run, or once the task has failed.
Ref<runtime::Work> host_function(std::function<void()> function, std::span<const Slice> slices = {});

}  // namespace heddle::commands
