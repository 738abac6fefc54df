// From a launch's footprint to the bytes of its handles that the runtime is told of.
#pragma once

#include <span>

#include "compiler/footprint.h"
#include "machine/launch.h"
#include "support/small_vector.h"

namespace heddle::machine {

inline Range addresses_of(const runtime::Slice& slice) {
  const auto first = reinterpret_cast<std::uintptr_t>(slice.start.host());
  return {first, first + slice.bytes};
}

struct Use {
  runtime::Slice slice;
  runtime::Mode mode;

  Range addresses() const { return addresses_of(slice); }
};

using Uses = SmallVector<Use, 8>;

// Clips the touches to their arguments' slices. The uses of a handle are in order and apart, however its arguments
// alias, and none is empty.
Uses uses_of(std::span<const compiler::Touch> touches, std::span<const Binding> bindings);

// Whether either writes bytes that the other uses.
bool conflict(const Uses& one, const Uses& other);

}  // namespace heddle::machine
