// Source to a unit of portable IR, from the cache if it has been compiled before.
#pragma once

#include <optional>

#include "compiler/cache/disk_cache.h"
#include "compiler/compiler.h"

namespace heddle::compiler {

// Gives nothing if the source has errors. Sets `log` to Clang's diagnostics. Throws InvalidOption.
std::optional<Unit> compile_source(std::string_view source, std::string_view options, std::span<const Header> headers,
                                   const DiskCache& cache, std::string& log);

}  // namespace heddle::compiler
