// Floating-point arithmetic. An approximate instruction is nearly as far off as the PTX ISA allows, unless its result
// is exact, so that code which needs more precision is found out.
#include <bit>
#include <cmath>

#include "tests/standin/ptx/floats.h"

namespace heddle::standin::ptx {
namespace {

struct Form {
  Type type;
  std::optional<Rounding> rounding;
  std::size_t arity = 0;
  Step::Handler handler = nullptr;  // On floats for f32, and otherwise on doubles.
};

using Rows = decltype(Step::rows);

Rows take_rows(Instruction& in, std::size_t arity) {
  Rows rows{in.take_destination()};
  for (std::size_t index = 1; index <= arity; ++index) rows[index] = in.take_source();
  return rows;
}

void emit_on_halves(Instruction& in, const Form& form) {
  if (form.rounding.value_or(Rounding::nearest) != Rounding::nearest) in.reject("halves round to nearest");
  const Rows operands = take_rows(in, form.arity);
  Row packed = in.builder().literal(0);
  for (unsigned half = form.type.bytes / 2; half-- > 0;) {
    Rows rows{in.builder().new_rows(1)};
    for (std::size_t index = 1; index <= form.arity; ++index) rows[index] = widened_half(in, operands[index], half);
    in.emit(form.handler).rows = rows;
    packed = in.temporary([](std::uint32_t high, double low) { return high << 16 | half_from_double(low); }, packed,
                          rows[0]);
  }
  in.copy(operands[0], packed);
}

void emit_arithmetic(Instruction& in, const Form& form) {
  if (form.type.kind == Type::half_pair || form.type.bytes == 2) return emit_on_halves(in, form);
  const bool flushes = in.take("ftz");
  const bool saturates = in.take("sat");
  Rows rows = take_rows(in, form.arity);
  for (std::size_t index = 1; flushes && index <= form.arity; ++index)
    rows[index] = flush_subnormal(in, form.type, rows[index]);
  with_rounding(in, form.rounding, [&] { in.emit(form.handler).rows = rows; });
  if (flushes) in.copy(rows[0], flush_subnormal(in, form.type, rows[0]));
  if (saturates) in.copy(rows[0], saturate(in, form.type, rows[0]));
}

enum class Precision { exact, rounded, rounded_or_approximate, approximate };

float worse_neighbour(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isnormal(nearest)) return nearest;
  const float other = std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF);
  return std::isnormal(other) ? other : nearest;
}

// The float that is furthest from `value` within `error`. The side is as good as random.
float furthest_within(double value, double error) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isnormal(nearest)) return nearest;
  const bool is_above = std::popcount(std::bit_cast<std::uint64_t>(value)) % 2 == 1;
  const auto furthest = static_cast<float>(is_above ? value + error : value - error);
  const float within = std::fabs(furthest - value) > error ? std::nextafter(furthest, nearest) : furthest;
  return std::isfinite(within) ? within : nearest;
}

// Floats in and out, around a function on doubles. One that states no error gives the worse float around its value.
template <class Function, class Signature = decltype(&Function::operator())>
struct Approximately;

template <class Function, class... Sources>
struct Approximately<Function, double (Function::*)(Sources...) const> {
  float operator()(decltype(float(Sources()))... sources) const {
    const double value = Function()(sources...);
    if constexpr (requires { Function::error(value); })
      return furthest_within(value, Function::error(value));
    else
      return worse_neighbour(value);
  }
};

// With .approx.ftz, a function of a double reads and writes only the upper word.
template <class Function>
struct OnUpperWord {
  static double upper(double a) { return std::bit_cast<double>(std::bit_cast<std::uint64_t>(a) >> 32 << 32); }
  double operator()(double a) const { return upper(Function()(upper(a))); }
};

// `Function<T>` works on values of type T.
template <template <class> class Function, Precision precision>
void decode_arithmetic(Instruction& in) {
  Form form{in.take_type()};
  if (precision == Precision::rounded || precision == Precision::rounded_or_approximate)
    form.rounding = take_rounding(in);
  with_float(form.type, [&]<class T>(T) {
    form.arity = Lanewise<Function<T>>::arity;
    form.handler = &Lanewise<Function<T>>::run;
  });
  if constexpr (precision >= Precision::rounded_or_approximate) {
    if (!form.rounding && !in.take("approx") && !(in.name() == "div" && in.take("full")))
      in.reject("it must say how precise it is");
    if (!form.rounding && form.type.kind == Type::floating && form.type.bytes == 4)
      form.handler = &Lanewise<Approximately<Function<double>>>::run;
    if constexpr (Lanewise<Function<double>>::arity == 1)
      if (!form.rounding && form.type.bytes == 8 && in.has("ftz"))
        form.handler = &Lanewise<OnUpperWord<Function<double>>>::run;
  }
  emit_arithmetic(in, form);
}

// A NaN loses to a number, and -0 is less than +0.
template <class T>
T extreme(T a, T b, bool greatest) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return (a == b ? std::signbit(a) : a < b) == greatest ? b : a;
}

// clang-format off
template <class T> struct Add { T operator()(T a, T b) const { return a + b; } };
template <class T> struct Subtract { T operator()(T a, T b) const { return a - b; } };
template <class T> struct Multiply { T operator()(T a, T b) const { return a * b; } };
template <class T> struct Divide { T operator()(T a, T b) const { return a / b; } };
template <class T> struct FusedMultiplyAdd { T operator()(T a, T b, T c) const { return std::fma(a, b, c); } };
template <class T> struct Least { T operator()(T a, T b) const { return extreme(a, b, false); } };
template <class T> struct Greatest { T operator()(T a, T b) const { return extreme(a, b, true); } };
template <class T> struct Absolute { T operator()(T a) const { return std::fabs(a); } };
template <class T> struct Negate { T operator()(T a) const { return -a; } };
template <class T> struct Reciprocal { T operator()(T a) const { return 1 / a; } };
template <class T> struct Root { T operator()(T a) const { return std::sqrt(a); } };
template <class T> struct ReciprocalRoot { T operator()(T a) const { return 1 / std::sqrt(a); } };
// clang-format on

struct WithErrorOfAngles {
  static double error(double) { return std::exp2(-20.5); }
};

template <class T>
struct Sine : WithErrorOfAngles {
  T operator()(T a) const { return std::sin(a); }
};

template <class T>
struct Cosine : WithErrorOfAngles {
  T operator()(T a) const { return std::cos(a); }
};

template <class T>
struct Exponential {
  T operator()(T a) const { return std::exp2(a); }
  // 2 ULP from the correctly rounded result.
  static double error(double value) { return std::isnormal(value) ? std::ldexp(2.5, std::ilogb(value) - 23) : 0; }
};

template <class T>
struct Logarithm {
  T operator()(T a) const { return std::log2(a); }
  static double error(double value) { return 0x1p-22 * std::max(std::fabs(value), 1.0); }
};

// div.approx takes the reciprocal of a huge divisor to be zero.
template <class T>
struct DivideRoughly {
  T operator()(T a, T b) const { return std::fabs(b) > T(0x1p126) ? a * std::copysign(T(0), b) : a / b; }
};

void decode_div(Instruction& in) {
  if (in.has("approx"))
    decode_arithmetic<DivideRoughly, Precision::approximate>(in);
  else
    decode_arithmetic<Divide, Precision::rounded_or_approximate>(in);
}

// The sign comes from the first operand. A NaN keeps its bits.
void decode_copysign(Instruction& in) {
  in.with_integer<4>({Type::bits, in.take_type().bytes}, [&]<class T>(T) {
    in.compute([](std::uint64_t sign, std::uint64_t size) {
      constexpr std::uint64_t sign_bit = std::uint64_t{1} << (8 * sizeof(T) - 1);
      return (sign & sign_bit) | (size & ~sign_bit);
    });
  });
}

}  // namespace

void add_float_opcodes(Opcodes& opcodes) {
  using enum Precision;
  opcodes.floating.insert({{"add", decode_arithmetic<Add, rounded>},
                           {"sub", decode_arithmetic<Subtract, rounded>},
                           {"mul", decode_arithmetic<Multiply, rounded>},
                           {"fma", decode_arithmetic<FusedMultiplyAdd, rounded>},
                           {"mad", decode_arithmetic<FusedMultiplyAdd, rounded>},
                           {"div", decode_div},
                           {"min", decode_arithmetic<Least, exact>},
                           {"max", decode_arithmetic<Greatest, exact>},
                           {"abs", decode_arithmetic<Absolute, exact>},
                           {"neg", decode_arithmetic<Negate, exact>},
                           {"rcp", decode_arithmetic<Reciprocal, rounded_or_approximate>},
                           {"sqrt", decode_arithmetic<Root, rounded_or_approximate>},
                           {"rsqrt", decode_arithmetic<ReciprocalRoot, approximate>},
                           {"sin", decode_arithmetic<Sine, approximate>},
                           {"cos", decode_arithmetic<Cosine, approximate>},
                           {"ex2", decode_arithmetic<Exponential, approximate>},
                           {"lg2", decode_arithmetic<Logarithm, approximate>},
                           {"copysign", decode_copysign}});
}

}  // namespace heddle::standin::ptx
