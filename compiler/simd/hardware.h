// What the vectoriser knows of the processor.
#pragma once

#include <cstdint>

namespace heddle::compiler {

inline constexpr std::uint64_t page_bytes = 4096;  // Or a multiple. A page can be read whole, or not at all.

struct SimdHardware {
  unsigned register_bits = 128;
  unsigned registers = 16;
  bool has_mask_registers = false;  // Any access can be masked, at no cost, and there are scatters.
  bool has_masked_words = false;    // Contiguous accesses of 32 and 64 bits can be masked, stores perhaps slowly.
  bool has_gathers = false;         // Of 32 and 64 bits, and quicker than as many loads.
  bool has_permutes = false;        // Words can be picked from a register by indices that are not constants.
  bool has_ternary_logic = false;
  bool has_fma = false;

  unsigned word_lanes() const { return register_bits / 32; }
};

}  // namespace heddle::compiler
