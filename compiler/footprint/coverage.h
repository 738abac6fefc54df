// Finds the bytes that some work-groups are certain to write.
#pragma once

#include <vector>

#include "compiler/footprint/interpreter.h"

namespace heddle::compiler::footprint {

struct Bytes {  // From an argument's pointer, with both ends.
  std::uint16_t argument;
  Interval offsets;
};

// The interpreter has yet to evaluate or assume anything.
std::vector<Bytes> overwritten_bytes(const Formula& formula, Interpreter& interpreter);

}  // namespace heddle::compiler::footprint
