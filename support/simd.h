// The instruction sets that CPU kernels can be limited to.
#pragma once

namespace heddle {

enum class SimdLimit {
  none,    // One work-item at a time.
  sse,     // 128-bit registers.
  avx2,    // 256-bit registers.
  widest,  // Whatever the host has.
};

}  // namespace heddle
