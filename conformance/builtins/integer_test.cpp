// The integer functions, for every type, against 128-bit arithmetic.
#include <fmt/format.h>

#include <bit>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

struct IntegerFunction {
  const char* call;
  Wide (*reference)(Wide x, Wide y);  // Only its low bits count.
};

template <class T>
Wide saturated(Wide value) {
  return std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

// Only the product of two ulongs can pass the signed range.
Wide product(Wide x, Wide y) { return static_cast<Wide>(static_cast<UnsignedWide>(x) * static_cast<UnsignedWide>(y)); }

#define EXACTLY(expression) []([[maybe_unused]] Wide x, [[maybe_unused]] Wide y) -> Wide { return expression; }

template <class T>
std::vector<IntegerFunction> functions() {
  using Bits = std::make_unsigned_t<T>;
  constexpr int bits = 8 * sizeof(T);
  return {
      {"abs(x)", EXACTLY(x < 0 ? -x : x)},
      {"abs_diff(x, y)", EXACTLY(x < y ? y - x : x - y)},
      {"add_sat(x, y)", EXACTLY(saturated<T>(x + y))},
      {"sub_sat(x, y)", EXACTLY(saturated<T>(x - y))},
      {"hadd(x, y)", EXACTLY((x + y) >> 1)},
      {"rhadd(x, y)", EXACTLY((x + y + 1) >> 1)},
      {"min(x, y)", EXACTLY(std::min(x, y))},
      {"max(x, y)", EXACTLY(std::max(x, y))},
      {"clamp(x, (T)3, (T)100)", EXACTLY(std::clamp<Wide>(x, 3, 100))},
      {"clz(x)", EXACTLY(std::countl_zero(static_cast<Bits>(x)))},
      {"popcount(x)", EXACTLY(std::popcount(static_cast<Bits>(x)))},
      {"rotate(x, y)", EXACTLY(std::rotl(static_cast<Bits>(x), static_cast<int>(y & (bits - 1))))},
      {"mul_hi(x, y)", EXACTLY(product(x, y) >> bits)},
      {"mad_hi(x, y, x)", EXACTLY((product(x, y) >> bits) + x)},
      {"mad_sat(x, y, x)", EXACTLY(x > 0 && y > 0 && product(x, y + 1) < 0 ? -1 : saturated<T>(product(x, y + 1)))},
      {"bitselect(x, y, (T)0x5a)", EXACTLY((x & ~0x5a) | (y & 0x5a))},
      {"select(x, y, y)", EXACTLY(y ? y : x)},
  };
}

class IntegerFunctions : public Fixture {
 protected:
  template <class T>
  void expect_exact(const std::vector<IntegerFunction>& list, const Pairs<T>& in,
                    const std::string& options = "") const {
    const size_t samples = in.x.size();
    std::string body;
    for (size_t f = 0; f < list.size(); ++f) body += fmt::format("out[{} + i] = {};\n", f * samples, list[f].call);
    const Memory out = zeros<T>(samples * list.size());
    run(kernel(fmt::format(R"(#define T {}
                              kernel void k(global const T* xs, global const T* ys, global T* out) {{
                                const size_t i = get_global_id(0);
                                const T x = xs[i], y = ys[i];
                                {}
                              }})",
                           type_name<T>(), body),
               options),
        {samples}, buffer(in.x), buffer(in.y), out);
    const std::vector<T> results = read<T>(out);
    for (size_t at = 0; at < results.size(); ++at) {
      const IntegerFunction& function = list[at / samples];
      const T x = in.x[at % samples], y = in.y[at % samples];
      ASSERT_EQ(results[at], static_cast<T>(function.reference(x, y)))
          << type_name<T>() << ' ' << function.call << " of " << +x << ", " << +y;
    }
  }
};

TEST_F(IntegerFunctions, AreExactForEveryType) {
  for_each_integer([&]<class T>(T) { expect_exact(functions<T>(), sample_pairs<T>(256)); });
}

TEST_F(IntegerFunctions, MultiplyOperandsOf24BitsAndJoinHalves) {
  Pairs<int> in = sample_pairs<int>(256);
  for (std::vector<int>* values : {&in.x, &in.y}) {
    for (int& value : *values) value >>= 8;
  }
  expect_exact<int>({{"mul24(x, y)", EXACTLY(x * y)},
                     {"mad24(x, y, x)", EXACTLY(x * y + x)},
                     {"upsample((short)x, (ushort)y)", EXACTLY(x * 65536 + (y & 0xffff))}},
                    in);
}

// A field of a T, whose place and length are made from y.
template <class T>
struct Field {
  explicit Field(Wide y)
      : offset(static_cast<int>(y & 63) % bits), count(static_cast<int>(y >> 1 & 127) % (bits - offset + 1)) {}

  Wide of(Wide x) const { return x >> offset & ((Wide{1} << count) - 1); }
  Wide signed_of(Wide x) const { return count != 0 && of(x) >> (count - 1) != 0 ? of(x) - (Wide{1} << count) : of(x); }
  Wide set(Wide x, Wide value) const { return x ^ (of(x) ^ of(value << offset)) << offset; }

  static constexpr int bits = 8 * sizeof(T);
  int offset;
  int count;
};

Wide reversed(Wide x, size_t bits) {
  Wide result = 0;
  for (size_t bit = 0; bit < bits; ++bit) result = 2 * result + (x >> bit & 1);
  return result;
}

TEST_F(IntegerFunctions, InsertExtractAndReverseBits) {
  SKIP_WITHOUT("cl_khr_extended_bit_ops");
#define OFFSET "(uint)((y & 63) % (8 * sizeof x))"
#define FIELD OFFSET ", (uint)((y >> 1 & 127) % (8 * sizeof x - " OFFSET " + 1))"
  for_each_integer([&]<class T>(T) {
    expect_exact<T>({{"bitfield_extract_unsigned(x, " FIELD ")", EXACTLY(Field<T>(y).of(x))},
                     {"bitfield_extract_signed(x, " FIELD ")", EXACTLY(Field<T>(y).signed_of(x))},
                     {"bitfield_insert(x, y, " FIELD ")", EXACTLY(Field<T>(y).set(x, y))},
                     {"bitfield_insert(x, y, 0, 8 * sizeof x)", EXACTLY(y)},
                     {"bitfield_extract_signed(x, 8 * sizeof x, 0)", EXACTLY(0)},
                     {"bit_reverse(x)", EXACTLY(reversed(x, 8 * sizeof(T)))}},
                    sample_pairs<T>(256));
  });
#undef FIELD
#undef OFFSET
}

template <class A, class B>
Wide dot_of_bytes(Wide x, Wide y) {
  Wide sum = 0;
  for (int shift = 0; shift < 32; shift += 8) sum += Wide{static_cast<A>(x >> shift)} * static_cast<B>(y >> shift);
  return sum;
}

TEST_F(IntegerFunctions, TakeDotProductsOfBytes) {
  SKIP_WITHOUT("cl_khr_integer_dot_product");
  using S = std::int8_t;
  using U = std::uint8_t;
  expect_exact<int>(
      {{"dot(as_char4(x), as_char4(y))", dot_of_bytes<S, S>},
       {"dot(as_uchar4(x), as_char4(y))", dot_of_bytes<U, S>},
       {"dot_4x8packed_su_int(x, y)", dot_of_bytes<S, U>},
       {"dot_4x8packed_uu_uint(x, y)", dot_of_bytes<U, U>},
       {"dot_acc_sat(as_char4(x), as_uchar4(y), x)", EXACTLY(saturated<int>(dot_of_bytes<S, U>(x, y) + x))},
       {"dot_acc_sat_4x8packed_ss_int(x, y, y)", EXACTLY(saturated<int>(dot_of_bytes<S, S>(x, y) + y))}},
      sample_pairs<int>(256), "-cl-std=CL3.0");
  expect_exact<unsigned>(
      {{"dot_acc_sat(as_uchar4(x), as_uchar4(y), x)", EXACTLY(saturated<unsigned>(dot_of_bytes<U, U>(x, y) + x))}},
      sample_pairs<unsigned>(256), "-cl-std=CL3.0");
}

}  // namespace
}  // namespace heddle::conformance
