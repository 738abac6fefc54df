// Boxes of bytes in buffers, images and host memory, and the checks on their pitches and bounds.
#pragma once

#include <cstddef>

#include "commands/memory_work.h"
#include "icd/core/error.h"

namespace heddle::icd {

using commands::BoxSize;
using runtime::Location;
using runtime::Slice;

// a * b + c. Refuses with CL_INVALID_VALUE if that overflows.
std::size_t multiply_add(std::size_t a, std::size_t b, std::size_t c = 0);

struct Pitches {
  std::size_t row = 0;
  std::size_t slice = 0;

  // The offset of byte x in row y of slice z.
  std::size_t offset(const BoxSize& at) const { return multiply_add(at[2], slice, multiply_add(at[1], row, at[0])); }
  // From a box's first byte to its last.
  std::size_t span(const BoxSize& size) const { return offset({size[0], size[1] - 1, size[2] - 1}); }
  friend bool operator==(Pitches, Pitches) = default;
};

// Replaces a zero by the tightest pitch, and refuses with `code` pitches that are too small for the box.
Pitches checked_pitches(Pitches given, const BoxSize& size, cl_int code = CL_INVALID_VALUE);

// A box with no side of zero, whose rows and slices follow one another in memory.
struct Region {
  Location start;
  Pitches pitches;
  BoxSize size;

  static Region of(Slice slice) { return {slice.start, {slice.bytes, slice.bytes}, {slice.bytes, 1, 1}}; }
  commands::Box box() const { return {start, pitches.row, pitches.slice}; }
  Slice span() const { return {start, pitches.span(size)}; }
};

bool overlap(Slice a, Slice b);
// Whether they share a byte. Their rows may interleave without that.
bool overlap(const Region& a, const Region& b);

template <class Bytes>
void require_apart(const Bytes& from, const Bytes& to) {
  require(!overlap(from, to), CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
}

}  // namespace heddle::icd
