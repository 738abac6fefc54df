// Random kernels with one right answer: they have no races and no undefined behaviour.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/testing/runner.h"

namespace heddle::compiler {

struct GeneratedKernel {
  // kernel void k(global const uint* in, global uint* out, uint u), where u is below 8.
  std::string source;
  Range range;
  std::size_t input_words = 0;
  std::size_t output_words = 0;
};

GeneratedKernel generate_kernel(std::uint32_t seed);

}  // namespace heddle::compiler
