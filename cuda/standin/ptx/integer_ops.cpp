// Integer arithmetic.
#include <algorithm>
#include <limits>

#include "cuda/standin/ptx/instruction.h"

namespace heddle::standin::ptx {
namespace {

using Word = std::uint64_t;  // The low bits of a sum or product do not depend on the width or the sign.

template <class T>
using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;

Type take_integer_type(Instruction& in) {
  const Type type = in.take_type();
  in.with_integer(type, [](auto) {});
  return type;
}

// d = a + b or a - b, with the carry or borrow going in, out or both.
template <class T, bool subtracts, bool carry_in, bool carry_out>
void run_with_carry(const Step& step, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const Wide<T> a = static_cast<T>(warp[step.rows[1]][lane]);
    const Wide<T> b = Wide<T>{static_cast<T>(warp[step.rows[2]][lane])} + (carry_in ? warp.carries >> lane & 1 : 0);
    const Wide<T> result = subtracts ? a - b : a + b;
    warp[step.rows[0]][lane] = static_cast<T>(result);
    if (carry_out) warp.carries = (warp.carries & ~(1U << lane)) | LaneMask{result != static_cast<T>(result)} << lane;
  });
}

template <bool subtracts, bool carry_in>
void decode_sum(Instruction& in) {
  const bool carry_out = in.take("cc");
  if (!carry_in && !carry_out) {
    take_integer_type(in);
    return in.compute([](Word a, Word b) { return subtracts ? a - b : a + b; });
  }
  in.with_integer<4>(in.take_type(), [&]<class Signed>(Signed) {
    using T = std::make_unsigned_t<Signed>;
    in.emit(carry_out ? run_with_carry<T, subtracts, carry_in, true> : run_with_carry<T, subtracts, carry_in, false>,
            {in.take_destination(), in.take_source(), in.take_source()});
  });
}

template <bool adds>
void decode_product(Instruction& in) {
  const std::string_view part = in.take_any({"lo", "hi", "wide"});
  const Type type = take_integer_type(in);
  if (part.empty() || (part == "wide" && type.bytes == 8)) in.reject("it needs .lo, .hi or, below 64 bits, .wide");
  const std::initializer_list<Row> rows = {in.take_destination(), in.take_source(), in.take_source(),
                                           adds ? in.take_source() : in.builder().literal(0)};
  if (part == "lo") return in.emit_lanewise([](Word a, Word b, Word c) { return a * b + c; }, rows);
  in.with_integer(type, [&]<class T>(T) {
    if (part == "wide")
      in.emit_lanewise([](T a, T b, Word c) { return Word(a) * Word(b) + c; }, rows);
    else
      in.emit_lanewise([](T a, T b, Word c) { return Word(Wide<T>{a} * b >> 8 * sizeof(T)) + c; }, rows);
  });
}

// Dividing by zero does not fault, and its result is unspecified.
template <bool remainder>
void decode_division(Instruction& in) {
  in.with_integer(in.take_type(), [&]<class T>(T) {
    in.compute([](T a, T b) {
      if (b == 0) return ~Word{0};
      if (std::is_signed_v<T> && b == T(-1)) return remainder ? 0 : 0 - Word(a);
      return Word(remainder ? a % b : a / b);
    });
  });
}

template <bool greatest>
void decode_extreme(Instruction& in) {
  in.with_integer(in.take_type(),
                  [&]<class T>(T) { in.compute([](T a, T b) { return greatest ? std::max(a, b) : std::min(a, b); }); });
}

void decode_abs(Instruction& in) {
  in.with_integer(in.take_type(), [&]<class T>(T) {
    in.compute([](std::make_signed_t<T> a) { return a < 0 ? 0 - Word(a) : Word(a); });
  });
}

void decode_neg(Instruction& in) {
  take_integer_type(in);
  in.compute([](Word a) { return 0 - a; });
}

}  // namespace

void add_integer_opcodes(Opcodes& opcodes) {
  opcodes.general.insert({{"add", decode_sum<false, false>},
                          {"addc", decode_sum<false, true>},
                          {"sub", decode_sum<true, false>},
                          {"subc", decode_sum<true, true>},
                          {"mul", decode_product<false>},
                          {"mad", decode_product<true>},
                          {"div", decode_division<false>},
                          {"rem", decode_division<true>},
                          {"min", decode_extreme<false>},
                          {"max", decode_extreme<true>},
                          {"abs", decode_abs},
                          {"neg", decode_neg}});
}

}  // namespace heddle::standin::ptx
