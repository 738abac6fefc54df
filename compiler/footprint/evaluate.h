// Turns a kernel's formula into ranges of bytes, for one launch at a time.
#pragma once

#include <memory>

#include "compiler/footprint.h"
#include "compiler/footprint/formula.h"

namespace heddle::compiler::footprint {

std::unique_ptr<Footprint> make_footprint(Formula formula);

}  // namespace heddle::compiler::footprint
