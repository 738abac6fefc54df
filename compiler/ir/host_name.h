// The name by which SPIR-V lets the host find a program-scope variable. Portable IR keeps it as an attribute.
#pragma once

#include <llvm/IR/GlobalVariable.h>

namespace heddle::compiler {

inline constexpr llvm::StringLiteral host_name_attribute = "heddle-host-name";

// Empty if it has none.
inline llvm::StringRef host_name_of(const llvm::GlobalVariable& variable) {
  return variable.getAttribute(host_name_attribute).getValueAsString();
}

}  // namespace heddle::compiler
