// What the vectoriser knows of the processor.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>

namespace heddle::compiler {

inline constexpr std::uint64_t page_bytes = 4096;  // Or a multiple. A page can be read whole, or not at all.

enum class HalfSupport { none, conversions, arithmetic };  // The conversions are to and from float.

struct SimdHardware {
  unsigned register_bits = 128;
  unsigned registers = 16;
  bool has_mask_registers = false;  // Any access can be masked, at no cost, and there are scatters.
  bool has_masked_words = false;    // Contiguous accesses of 32 and 64 bits can be masked, stores perhaps slowly.
  bool has_gathers = false;         // Of 32 and 64 bits, and quicker than as many loads.
  bool has_fma = false;
  HalfSupport halves = HalfSupport::none;

  // These build the processor's own instructions, on whole registers. Each is null if it has no such instruction.
  using Builder = llvm::IRBuilder<>;
  using Value = llvm::Value;
  // The words of two registers, at indices that are not constants.
  Value* (*pick_words)(Builder&, Value* low, Value* high, Value* indices) = nullptr;
  // Any bitwise function of three registers of words. The first input is the highest bit of an index into `table`.
  Value* (*ternary_logic)(Builder&, llvm::ArrayRef<Value*> inputs, std::uint8_t table) = nullptr;
  // The reciprocal square roots of floats, good to 2^-14, denormals included.
  Value* (*estimate_rsqrt)(Builder&, Value* floats) = nullptr;
  // a * b + c of floats. Of an inexact result's two neighbours, it gives the odd one.
  Value* (*fma_to_odd)(Builder&, llvm::ArrayRef<Value*> operands) = nullptr;

  unsigned word_lanes() const { return register_bits / 32; }
};

}  // namespace heddle::compiler
