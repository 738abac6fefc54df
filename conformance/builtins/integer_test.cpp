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
  void expect_exact(const std::vector<IntegerFunction>& list, const Pairs<T>& in) const {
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
                           type_name<T>(), body)),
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

}  // namespace
}  // namespace heddle::conformance
