// What the floating-point instructions share: rounding modes, flushing, saturation and half precision.
#pragma once

#include <cmath>
#include <optional>

#include "tests/standin/ptx/instruction.h"

namespace heddle::standin::ptx {

enum class Rounding { nearest, toward_zero, down, up };

// Takes .rn, .rz, .rm or .rp, or with `to_integer` .rni and the like.
std::optional<Rounding> take_rounding(Instruction& in, bool to_integer = false);

// Makes the steps that `emit` adds round that way.
void with_rounding(Instruction& in, std::optional<Rounding> rounding, const std::function<void()>& emit);

// Half-precision values are worked on as doubles. half_from_double rounds by the current mode.
double double_from_half(std::uint16_t half);
std::uint16_t half_from_double(double value);
Row widened_half(Instruction& in, Row halves, unsigned index);

template <class T>
T flushed(T value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(T(0), value) : value;
}

// Calls `visit(T())` with float for f32, and otherwise with double.
template <class Visit>
void with_float(Type type, Visit visit) {
  type.kind == Type::floating&& type.bytes == 4 ? visit(0.0F) : visit(0.0);
}

// Each gives a new row with the changed value.
Row flush_subnormal(Instruction& in, Type type, Row value);
Row saturate(Instruction& in, Type type, Row value);

}  // namespace heddle::standin::ptx
