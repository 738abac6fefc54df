// What the process's limits on memory, such as a batch scheduler sets with `ulimit -v`, leave for the compiler.
#pragma once

#include <cstddef>

namespace heddle::compiler {

// How many more bytes the process may map. SIZE_MAX if it has no limit.
std::size_t mappable_bytes();

// Whether that is too little for several threads to compile at once.
bool is_address_space_scarce();

}  // namespace heddle::compiler
