// Moves, logic, shifts and bit fields.
#include <algorithm>
#include <functional>

#include "tests/standin/ptx/instruction.h"

namespace heddle::standin::ptx {
namespace {

using Word = std::uint64_t;
using U32 = std::uint32_t;

constexpr Word low_bits(unsigned count) { return count >= 64 ? ~Word{0} : (Word{1} << count) - 1; }

// mov also packs a list of registers into one, and unpacks one into a list.
void decode_mov(Instruction& in) {
  const Type type = in.take_type();
  const Operand& to = in.take_operand();
  const Operand& from = in.take_operand();
  if (to.kind != Operand::list && from.kind != Operand::list) return in.copy(in.destination(to), in.source(from));
  const std::vector<Operand>& parts = to.kind == Operand::list ? to.items : from.items;
  if (parts.size() != 2 && parts.size() != 4) in.reject("a list has 2 or 4 items");
  const Word width = type.bytes * 8 / parts.size();
  Builder& builder = in.builder();
  Row packed = builder.literal(0);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const Row shift = builder.literal(index * width);
    if (to.kind == Operand::list)
      in.emit_lanewise([](Word whole, Word by) { return whole >> by; },
                       {in.destination(parts[index]), in.source(from), shift});
    else
      packed = in.temporary([](Word low, Word part, unsigned by) { return (low & low_bits(by)) | part << by; }, packed,
                            in.source(parts[index]), shift);
  }
  if (from.kind == Operand::list) in.copy(in.destination(to), packed);
}

template <class Operator>
void decode_logic(Instruction& in) {
  if (in.take_type().kind == Type::predicate)
    in.compute([](bool a, bool b) { return Operator()(a, b); });
  else
    in.compute([](Word a, Word b) { return Operator()(a, b); });
}

void decode_not(Instruction& in) {
  if (in.take_type().kind == Type::predicate)
    in.compute([](bool a) { return !a; });
  else
    in.compute([](Word a) { return ~a; });
}

// A shift by more than the width is a shift by the width.
void decode_shl(Instruction& in) {
  in.with_integer(in.take_type(), [&](auto) { in.compute([](Word a, U32 by) { return by < 64 ? a << by : 0; }); });
}

void decode_shr(Instruction& in) {
  in.with_integer(in.take_type(), [&]<class T>(T) {
    in.compute([](T a, U32 by) { return T(by < 8 * sizeof(T) ? a >> by : a >> (8 * sizeof(T) - 1) >> 1); });
  });
}

template <bool left, bool wraps>
constexpr auto funnel_shift = [](U32 low, U32 high, U32 by) {
  const Word both = Word{high} << 32 | low;
  by = wraps ? by % 32 : std::min(by, 32U);
  return U32(left ? both << by >> 32 : both >> by);
};

void decode_shf(Instruction& in) {
  const std::string_view direction = in.take_any({"l", "r"});
  const std::string_view mode = in.take_any({"wrap", "clamp"});
  if (direction.empty() || mode.empty() || !in.take("b32")) in.reject("it needs a direction, a mode and .b32");
  if (direction == "l")
    mode == "wrap" ? in.compute(funnel_shift<true, true>) : in.compute(funnel_shift<true, false>);
  else
    mode == "wrap" ? in.compute(funnel_shift<false, true>) : in.compute(funnel_shift<false, false>);
}

void decode_prmt(Instruction& in) {
  if (!in.take("b32")) in.reject("it needs .b32");
  in.compute([](U32 low, U32 high, U32 selectors) {
    U32 result = 0;
    for (unsigned index = 0; index < 4; ++index, selectors >>= 4) {
      const auto byte = U32((Word{high} << 32 | low) >> 8 * (selectors & 7) & 0xFF);
      const bool sign_only = (selectors & 8) != 0;
      result |= (sign_only ? (byte >> 7) * 0xFF : byte) << 8 * index;
    }
    return result;
  });
}

void decode_bfe(Instruction& in) {
  in.with_integer<4>(in.take_type(), [&]<class T>(T) {
    in.compute([](T a, std::uint8_t position, std::uint8_t length) {
      constexpr unsigned width = 8 * sizeof(T);
      if (length == 0) return Word{0};
      const unsigned taken = position < width ? std::min<unsigned>(length, width - position) : 0;
      const bool sign = std::is_signed_v<T> && (Word(a) >> std::min(position + length - 1U, width - 1) & 1) != 0;
      return (Word(a) >> position % width & low_bits(taken)) | (sign ? ~low_bits(taken) : 0);
    });
  });
}

void decode_bfi(Instruction& in) {
  in.with_integer<4>(in.take_type(), [&](auto) {
    in.compute([](Word field, Word into, std::uint8_t position, std::uint8_t length) {
      if (position >= 64) return into;
      return (into & ~(low_bits(length) << position)) | (field & low_bits(length)) << position;
    });
  });
}

template <class Function>
void decode_on_unsigned(Instruction& in) {
  in.with_integer<4>(in.take_type(),
                     [&]<class T>(T) { in.compute([](std::make_unsigned_t<T> a) { return Function()(a); }); });
}

using CountOnes = decltype([](auto a) { return std::popcount(a); });
using CountLeadingZeros = decltype([](auto a) { return std::countl_zero(a); });
using Reverse = decltype([](auto a) {
  Word reversed = 0;
  for (unsigned bit = 0; bit < 8 * sizeof a; ++bit) reversed = reversed << 1 | (a >> bit & 1);
  return reversed;
});

}  // namespace

void add_bit_opcodes(Opcodes& opcodes) {
  opcodes.general.insert({{"mov", decode_mov},
                          {"and", decode_logic<std::bit_and<>>},
                          {"or", decode_logic<std::bit_or<>>},
                          {"xor", decode_logic<std::bit_xor<>>},
                          {"not", decode_not},
                          {"shl", decode_shl},
                          {"shr", decode_shr},
                          {"shf", decode_shf},
                          {"prmt", decode_prmt},
                          {"bfe", decode_bfe},
                          {"bfi", decode_bfi},
                          {"popc", decode_on_unsigned<CountOnes>},
                          {"clz", decode_on_unsigned<CountLeadingZeros>},
                          {"brev", decode_on_unsigned<Reverse>}});
}

}  // namespace heddle::standin::ptx
