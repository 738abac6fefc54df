// printf: kernels append records to a buffer, and the host turns them into text.
//
// The buffer is made of 64-bit words. The first counts the words claimed after it, and may run past the end. A record
// is the index of its call, then the words of each argument, the format first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace llvm {
class Module;
}

namespace heddle::compiler {

struct PrintfArgument {
  enum class Kind {
    integer,  // A word a component, sign-extended.
    real,     // A double a component.
    pointer,  // Two words: the address, then a PrintfStringPlace.
  };
  Kind kind = Kind::integer;
  unsigned words = 1;
};

// Where in PrintfStrings::strings a pointer points.
struct PrintfStringPlace {
  static constexpr std::uint32_t nowhere = ~std::uint32_t{0};
  std::uint32_t index = nowhere;
  std::uint32_t offset = 0;
};

// What a program's records refer to by index.
struct PrintfStrings {
  std::vector<std::string> strings;
  std::vector<std::vector<PrintfArgument>> calls;
};

// Replaces every call of printf in a spir64 module, before link_builtins, by code that appends a record to the
// buffer of primitive::printf_buffer, whose size is printf_buffer_bytes.
PrintfStrings lower_printf(llvm::Module& module);

std::string format_printf_records(const PrintfStrings& strings, std::span<const std::byte> buffer);

}  // namespace heddle::compiler
