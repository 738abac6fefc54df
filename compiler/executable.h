// A linked program, which makes its kernels' code on demand.
#pragma once

#include <memory>

#include "compiler/compiler.h"

namespace heddle::compiler {

// Throws Error, with text for the build log.
std::shared_ptr<Executable> load_executable(const Unit& unit, const Configuration& configuration);

}  // namespace heddle::compiler
