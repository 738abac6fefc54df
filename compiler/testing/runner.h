// Builds and runs kernels through the compiler alone, on the calling thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/compiler.h"

namespace heddle::compiler {

// Throws Error with the build log.
std::shared_ptr<Executable> build(std::string_view source, const Configuration& configuration = {},
                                  std::string_view options = "");

struct Range {
  Extent global{1, 1, 1};
  Extent local{1, 1, 1};
  Extent offset{};
};

using Words = std::vector<std::uint32_t>;
using Argument = std::variant<Words*, std::span<std::uint32_t>, std::uint32_t>;

// Runs the program's first kernel, a few parts at a time.
void run(Executable& program, const Range& range, const std::vector<Argument>& arguments);

}  // namespace heddle::compiler
