// The parts of a built-in function's symbol.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>

namespace heddle::compiler {

// "_Z3sinDv4_f" is {"sin", "Dv4_f"}.
struct MangledName {
  llvm::StringRef function;
  llvm::StringRef parameters;
};

inline std::optional<MangledName> parse_mangled(llvm::StringRef symbol) {
  std::size_t length = 0;
  if (!symbol.consume_front("_Z") || symbol.consumeInteger(10, length)) return std::nullopt;
  return MangledName{symbol.take_front(length), symbol.substr(length)};
}

}  // namespace heddle::compiler
