// The bytes that some work touches, and how.
#pragma once

#include <span>

#include "runtime/memory/handle.h"
#include "support/range.h"
#include "support/small_vector.h"

namespace heddle::runtime {

enum class Mode {
  read,
  update,     // May read, and may write any of the bytes or none.
  overwrite,  // Is certain to write every byte, and reads none first.
};

struct Access {
  Access(Slice slice, Mode mode) : handle(slice.start.handle()), addresses(slice.addresses()), mode(mode) {}

  bool writes() const { return mode != Mode::read; }
  Slice slice() const {
    return {handle ? Location(*handle, offsets().begin) : Location(reinterpret_cast<const void*>(addresses.begin)),
            addresses.size()};
  }
  Range offsets() const {
    const auto base = reinterpret_cast<std::uintptr_t>(handle->host());
    return {addresses.begin - base, addresses.end - base};
  }

  Ref<Handle> handle;  // Null for plain host memory.
  Range addresses;     // On the host, so that a handle and a pointer into its host copy are seen to overlap.
  Mode mode;
};

using Accesses = std::span<const Access>;
using AccessList = SmallVector<Access, 4>;

}  // namespace heddle::runtime
