// printf: kernels append records to a buffer, and the host turns them into text.
#pragma once

#include <llvm/IR/Module.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace heddle::compiler {

// The format strings and string literals that a program's records refer to by index.
struct PrintfStrings {
  std::vector<std::string> strings;
};

// Replaces every call of printf in a spir64 module, before link_builtins, by code that appends a record to the
// buffer of primitive::printf_buffer, whose size is printf_buffer_bytes.
PrintfStrings lower_printf(llvm::Module& module);

std::string format_printf_records(const PrintfStrings& strings, std::span<const std::byte> buffer);

}  // namespace heddle::compiler
