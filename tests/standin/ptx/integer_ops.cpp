// Integer arithmetic.
#include <algorithm>
#include <limits>

#include "tests/standin/ptx/instruction.h"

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
void emit_with_carry(Instruction& in, Type type, std::initializer_list<Row> rows) {
  const bool carry_out = in.take("cc");
  in.with_integer<4>(type, [&]<class Signed>(Signed) {
    using T = std::make_unsigned_t<Signed>;
    in.emit(carry_out ? run_with_carry<T, subtracts, carry_in, true> : run_with_carry<T, subtracts, carry_in, false>,
            rows);
  });
}

template <bool subtracts, bool carry_in>
void decode_sum(Instruction& in) {
  const Type type = take_integer_type(in);
  if (!carry_in && !in.has("cc")) return in.compute([](Word a, Word b) { return subtracts ? a - b : a + b; });
  emit_with_carry<subtracts, carry_in>(in, type, {in.take_destination(), in.take_source(), in.take_source()});
}

void emit_product(Instruction& in, Type type, std::initializer_list<Row> rows) {
  const std::string_view part = in.take_any({"lo", "hi", "wide"});
  if (part.empty() || (part == "wide" && type.bytes == 8)) in.reject("it needs .lo, .hi or, below 64 bits, .wide");
  if (part == "lo") return in.emit_lanewise([](Word a, Word b, Word c) { return a * b + c; }, rows);
  in.with_integer(type, [&]<class T>(T) {
    if (part == "wide")
      in.emit_lanewise([](T a, T b, Word c) { return Word(a) * Word(b) + c; }, rows);
    else
      in.emit_lanewise([](T a, T b, Word c) { return Word(Wide<T>{a} * b >> 8 * sizeof(T)) + c; }, rows);
  });
}

template <bool adds, bool carry_in = false>
void decode_product(Instruction& in) {
  const Type type = take_integer_type(in);
  const Row result = in.take_destination(), a = in.take_source(), b = in.take_source(), zero = in.builder().literal(0);
  if (!adds || (!carry_in && !in.has("cc")))
    return emit_product(in, type, {result, a, b, adds ? in.take_source() : zero});
  const Row product = in.builder().new_rows(1);
  emit_product(in, type, {product, a, b, zero});
  emit_with_carry<false, carry_in>(in, type, {result, product, in.take_source()});
}

template <class A, class B>
void emit_dp4a(Instruction& in) {
  in.compute([](std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
    for (unsigned shift = 0; shift < 32; shift += 8)
      sum += static_cast<std::uint32_t>(static_cast<A>(a >> shift) * static_cast<B>(b >> shift));
    return sum;
  });
}

void decode_dp4a(Instruction& in) {
  const Type a = in.take_type(), b = in.take_type();
  if (!a.is_integer() || !b.is_integer() || a.bytes != 4 || b.bytes != 4) in.reject("its types are .u32 or .s32");
  const bool is_b_signed = b.kind == Type::signed_integer;
  if (a.kind == Type::signed_integer)
    is_b_signed ? emit_dp4a<std::int8_t, std::int8_t>(in) : emit_dp4a<std::int8_t, std::uint8_t>(in);
  else
    is_b_signed ? emit_dp4a<std::uint8_t, std::int8_t>(in) : emit_dp4a<std::uint8_t, std::uint8_t>(in);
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
                          {"madc", decode_product<true, true>},
                          {"dp4a", decode_dp4a},
                          {"div", decode_division<false>},
                          {"rem", decode_division<true>},
                          {"min", decode_extreme<false>},
                          {"max", decode_extreme<true>},
                          {"abs", decode_abs},
                          {"neg", decode_neg}});
}

}  // namespace heddle::standin::ptx
