// The layout of the built-in library as it is embedded: a count of symbols, the symbols in the order of their names,
// then the names and the pieces. A piece is a small bitcode module, usually all the overloads of one function.
#pragma once

#include <cstdint>

namespace heddle::compiler::archive {

using SymbolCount = std::uint32_t;

struct Bytes {
  std::uint32_t offset = 0;  // From the start of the archive.
  std::uint32_t size = 0;
};

struct Symbol {
  Bytes name;
  Bytes cpu_piece;  // Empty where the target has no definition.
  Bytes gpu_piece;
};

}  // namespace heddle::compiler::archive
