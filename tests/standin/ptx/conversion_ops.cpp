// cvt, between all integer and floating-point types.
#include <algorithm>
#include <limits>

#include "tests/standin/ptx/floats.h"

namespace heddle::standin::ptx {
namespace {

// It holds any 64-bit integer exactly, so a conversion through it rounds only once.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

// The compiler's own conversion of an unsigned integer assumes rounding to nearest; volatile keeps it from being used.
template <class T>
Exact exactly(T integer) {
  const volatile Exact value = static_cast<Exact>(integer);
  return value;
}

template <class T>
T clamped(Exact value) {
  return static_cast<T>(std::clamp<Exact>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

void integer_to_integer(Instruction& in, Type to, Type from) {
  const bool saturates = in.take("sat");
  in.with_integer<1>(from, [&]<class From>(From) {
    in.with_integer<1>(to, [&]<class To>(To) {
      if (saturates)
        in.compute([](From a) { return clamped<To>(exactly(a)); });
      else
        in.compute([](From a) { return static_cast<To>(a); });
    });
  });
}

void integer_to_float(Instruction& in, Type to, Type from) {
  const std::optional<Rounding> rounding = take_rounding(in);
  if (!rounding) in.reject("it needs a rounding mode");
  with_rounding(in, rounding, [&] {
    in.with_integer<1>(from, [&]<class From>(From) {
      if (to.bytes == 2)
        in.compute([](From a) { return half_from_double(static_cast<double>(exactly(a))); });
      else if (to.bytes == 4)
        in.compute([](From a) { return static_cast<float>(exactly(a)); });
      else
        in.compute([](From a) { return static_cast<double>(exactly(a)); });
    });
  });
}

// Takes the source operand, as a double.
Row take_widened(Instruction& in, Type from, bool flushes) {
  const Row value = in.take_source();
  if (from.bytes == 2) return widened_half(in, value, 0);
  if (from.bytes == 8) return value;
  return in.temporary([](float a) { return double{a}; }, flushes ? flush_subnormal(in, from, value) : value);
}

Row rounded_to_integer(Instruction& in, Rounding rounding, Row value) {
  switch (rounding) {
    case Rounding::toward_zero: return in.temporary([](double a) { return std::trunc(a); }, value);
    case Rounding::down: return in.temporary([](double a) { return std::floor(a); }, value);
    case Rounding::up: return in.temporary([](double a) { return std::ceil(a); }, value);
    default: return in.temporary([](double a) { return std::nearbyint(a); }, value);
  }
}

void float_to_integer(Instruction& in, Type to, Type from) {
  const std::optional<Rounding> rounding = take_rounding(in, true);
  if (!rounding) in.reject("it needs an integer rounding mode");
  in.take("sat");  // It always saturates.
  const Row result = in.take_destination();
  const Row whole = rounded_to_integer(in, *rounding, take_widened(in, from, in.take("ftz")));
  const Row for_nan =
      in.builder().literal(from.bytes == 8 || to.bytes == 8 ? std::uint64_t{1} << (8 * to.bytes - 1) : 0);
  in.with_integer<1>(to, [&]<class To>(To) {
    in.emit_lanewise([](double a, To nan) { return std::isnan(a) ? nan : clamped<To>(a); }, {result, whole, for_nan});
  });
}

void float_to_float(Instruction& in, Type to, Type from) {
  const std::optional<Rounding> rounding = take_rounding(in, to.bytes == from.bytes);
  if (to.bytes != from.bytes && rounding.has_value() != (to.bytes < from.bytes))
    in.reject("a rounding mode is for narrowing, which needs one");
  const bool flushes = in.take("ftz");
  const Row result = in.take_destination();
  Row value = take_widened(in, from, flushes);
  if (to.bytes == from.bytes && rounding) value = rounded_to_integer(in, *rounding, value);
  if (in.take("sat")) value = saturate(in, {Type::floating, 8}, value);
  with_rounding(in, to.bytes < from.bytes ? rounding : std::nullopt, [&] {
    if (to.bytes == 2)
      in.emit_lanewise([](double a) { return half_from_double(a); }, {result, value});
    else if (to.bytes == 4)
      in.emit_lanewise([](double a) { return static_cast<float>(a); }, {result, value});
    else
      in.copy(result, value);
  });
  if (flushes && to.bytes == 4) in.copy(result, flush_subnormal(in, to, result));
}

void decode_cvt(Instruction& in) {
  const Type to = in.take_type();
  const Type from = in.take_type();
  for (const Type type : {to, from})
    if (type.kind == Type::bits || type.kind > Type::floating) in.reject("the type does not suit it");
  if (from.is_integer())
    to.is_integer() ? integer_to_integer(in, to, from) : integer_to_float(in, to, from);
  else
    to.is_integer() ? float_to_integer(in, to, from) : float_to_float(in, to, from);
}

}  // namespace

void add_conversion_opcodes(Opcodes& opcodes) { opcodes.general.insert({"cvt", decode_cvt}); }

}  // namespace heddle::standin::ptx
