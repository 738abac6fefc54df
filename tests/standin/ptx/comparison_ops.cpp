// Comparisons, tests and selection.
#include "tests/standin/ptx/floats.h"

namespace heddle::standin::ptx {
namespace {

// A comparison is the set of outcomes for which it holds.
enum Outcome : unsigned { less = 1, equal = 2, greater = 4, unordered = 8 };

unsigned take_comparison(Instruction& in, Type type) {
  constexpr std::array<std::string_view, 15> by_outcomes = {"",    "lt",  "eq",  "le",  "gt",  "ne",  "ge", "num",
                                                            "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};
  constexpr std::array<std::string_view, 7> unsigned_by_outcomes = {"", "lo", "", "ls", "hi", "", "hs"};
  for (unsigned outcomes = 1; outcomes < (type.is_integer() ? unsigned_by_outcomes.size() : by_outcomes.size());
       ++outcomes)
    if (in.take(by_outcomes[outcomes]) ||
        (type.kind == Type::unsigned_integer && in.take(unsigned_by_outcomes[outcomes])))
      return outcomes;
  in.reject("it lacks a known comparison");
}

template <class T>
constexpr auto compare = [](T a, T b, unsigned outcomes) {
  return (outcomes & (a < b ? less : a == b ? equal : a > b ? greater : unordered)) != 0;
};

void decode_setp(Instruction& in) {
  const Type type = in.take_type();
  const Row outcomes = in.builder().literal(take_comparison(in, type));
  const Operand& result = in.take_operand();
  Row a = in.take_source();
  Row b = in.take_source();
  if (type.is_integer())
    return in.with_integer(type,
                           [&]<class T>(T) { in.emit_lanewise(compare<T>, {in.destination(result), a, b, outcomes}); });
  if (type.kind == Type::half_pair || type.bytes == 2) {
    const std::span<const Operand> results = type.bytes == 2 ? std::span(&result, 1) : result.items;
    if (results.size() != type.bytes / 2) in.reject("it needs a predicate for each half");
    for (unsigned half = 0; half < results.size(); ++half)
      in.emit_lanewise(compare<double>,
                       {in.destination(results[half]), widened_half(in, a, half), widened_half(in, b, half), outcomes});
    return;
  }
  if (in.take("ftz"))
    for (Row* operand : {&a, &b}) *operand = flush_subnormal(in, type, *operand);
  with_float(type, [&]<class T>(T) { in.emit_lanewise(compare<T>, {in.destination(result), a, b, outcomes}); });
}

void decode_testp(Instruction& in) {
  const std::string_view property = in.take_any({"finite", "infinite", "number", "notanumber"});
  with_float(in.take_type(), [&]<class T>(T) {
    if (property == "finite")
      in.compute([](T a) { return std::isfinite(a); });
    else if (property == "infinite")
      in.compute([](T a) { return std::isinf(a); });
    else if (property == "number")
      in.compute([](T a) { return !std::isnan(a); });
    else if (property == "notanumber")
      in.compute([](T a) { return std::isnan(a); });
    else
      in.reject("it lacks a known property");
  });
}

void decode_selp(Instruction& in) {
  in.take_type();
  in.compute([](std::uint64_t a, std::uint64_t b, bool first) { return first ? a : b; });
}

}  // namespace

void add_comparison_opcodes(Opcodes& opcodes) {
  opcodes.general.insert({{"setp", decode_setp}, {"selp", decode_selp}});
  opcodes.floating.insert({"testp", decode_testp});
}

}  // namespace heddle::standin::ptx
