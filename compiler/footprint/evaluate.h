// Turns a kernel's formula into ranges of bytes, for one launch at a time.
//
// Strides with gaps are mostly covered gaps and all, and then claim no overwrite. Callers clip the ranges to their
// buffers, so on a GPU an access out of bounds may find no memory.
#pragma once

#include <memory>

#include "compiler/footprint.h"
#include "compiler/footprint/formula.h"

namespace heddle::compiler::footprint {

std::unique_ptr<Footprint> make_footprint(Formula formula);

}  // namespace heddle::compiler::footprint
