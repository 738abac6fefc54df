// Expressions. None has an effect, and a $value has exactly the type $T.
#include "tests/differential/generator/grammar.h"

namespace heddle::differential {
namespace {

using namespace trait;

const std::vector<Rules> leaves = {
    {"value", variables, 30, {"$V"}},
    {"value", has_input, 20, {"$load"}},
    {"value", from_input | converts | scalar, 14, {"($T)$otherload"}},
    {"value", from_input | converts | vector, 14, {"CONVERT($T, , $otherload)"}},
    {"value", scalar, 6, {"($T)$literal", "($T)$uniform"}},
    {"value", scalar, 8, {"($T)i", "($T)i", "($T)x", "($T)y", "($T)$counter", "($T)wild", "($T)get_global_id($axis)"}},
    {"value", scalar | groups, 3, {"($T)lid", "($T)group", "($T)get_local_id($axis)", "($T)get_num_groups($axis)"}},
    {"value", vector, 8, {"SPLAT($T, ($S)$literal)", "SPLAT($T, $element)", "VECTOR($T, $elements)"}},
    {"literal",
     integer,
     1,
     {"$K", "$K", "-1", "100", "-128", "255", "256", "32767", "65535", "12345", "1103515245", "0x7fffffff",
      "0x80000000u", "0x9E3779B97F4A7C15ul", "0x8000000000000000ul"}},
    {"literal", real, 1, {"$K", "0.5f", "-3.25f", "0.1f", "-0.0f", "1e10f", "1e-30f", "16777216.0f", "255.5f"}},
    {"axis", 0, 1, {"0", "0", "1", "2"}},
    // From 0 to 63, and the same throughout a work-group.
    {"uniform", 0, 6, {"$K", "u", "u", "step", "(u * $K)", "(int)(wild % 50)", "(int)(counters[200 + $K] & 31)"}},
    {"uniform", barriers, 1, {"turn"}},
    // From 0 to 8.
    {"count", 0, 6, {"$K", "u", "(u + 1)", "step", "($counter & 7)", "($uniform & 3)"}},
    {"count", 0, 3, {"(i & 3)", "(x % 7)", "(y & 1)"}},
    {"count", deep, 3, {"(int)($uint % 5)", "(int)($uchar >> 5)"}},
};

const std::vector<Rules> integer_arithmetic = {
    {"value",
     deep | integer,
     14,
     {"($T)($value ^ $value)", "($T)($value & $value)", "($T)($value | $value)", "($T)~$value",
      "($T)($value >> ($S)$K)", "($T)($value >> ($value & ($S)($BITS - 1)))", "($T)($value >> ($S)u)",
      "($T)(($value & $value) | (~$value & $value))"}},
    {"value",
     deep | integer | wraps,
     24,
     {"($value + $value)", "($value - $value)", "($value * $value)", "($value * ($S)$literal + ($S)$literal)",
      "(-$value)", "($value << ($S)$K)", "($value << SHIFT_COUNT($BITS, $value))"}},
    {"value",
     deep | integer | wraps | lenient | scalar,
     12,
     {"(($value * ($T)1103515245 + 12345) >> $H)", "(($T)i * ($T)0x9E3779B97F4A7C15ul >> $H)", "($value * 4 / 2)",
      "($T)(($T)wild + i > ($T)wild)", "($T)((long)((int)wild + i) >> 16)", "($T)($value * $value < 0)"}},
    {"value",
     deep | integer | unpromoted,
     10,
     {"AS($T, AS($U, $value) + AS($U, $value))", "AS($T, AS($U, $value) * AS($U, $value))",
      "($value >> SHIFT_COUNT($BITS, $value))"}},
    {"value",
     deep | integer | promoted,
     20,
     {"($T)($value + $value)", "($T)($value - $value)", "($T)((uint)$value * $value)", "($T)((uint)$value << $K)",
      "($T)(($value + $value + 1) >> 1)", "($T)($value * 77 + $value * 150 >> 8)"}},
    // Too small to overflow.
    {"value",
     deep | integer,
     8,
     {"($T)(($value >> ($S)1) + ($value >> ($S)1))", "($T)(($value >> ($S)1) - ($value >> ($S)1))",
      "($T)(($value >> ($S)$H) * ($value >> ($S)$H))"}},
    {"value",
     deep | integer,
     5,
     {"($T)($value / ($S)($K + 2))", "($T)($value % ($S)($K + 2))", "($T)($value / ($S)step)",
      "($T)($value % ($S)($uniform + 1))", "($T)(($value >> ($S)1) / ($value | ($S)1))",
      "($T)($value % (($value & ($S)63) + ($S)1))"}},
    {"value", deep | integer | scalar | variables, 1, {"($T)($V == 0 || $V == ($T)-1 ? 1 : $value / $V)"}},
    {"value",
     deep | integer,
     14,
     {"AS($T, abs($value))", "AS($T, abs_diff($value, $value))", "add_sat($value, $value)", "sub_sat($value, $value)",
      "hadd($value, $value)", "rhadd($value, $value)", "min($value, $value)", "max($value, $value)",
      "clamp($value, SPLAT($T, ($S)$K), SPLAT($T, ($S)100))", "clz($value)", "ctz($value)", "popcount($value)",
      "mul_hi($value, $value)", "mad_sat($value, $value, $value)", "rotate($value, $value)",
      "rotate($value, SPLAT($T, ($S)$K))", "bitselect($value, $value, $value)"}},
    {"value",
     deep | integer | scalar,
     3,
     {"($T)$condition", "($T)upsample($short, $ushort)", "($T)upsample($uchar, $uchar)",
      "($T)mul24((int)$short, (int)$short)", "($T)mad24((uint)$ushort, (uint)$uchar, $uint)"}},
};

// The sign of the least of two zeros is unspecified, as are the bits of a NaN.
const std::vector<Rules> real_arithmetic = {
    {"value",
     deep | real,
     50,
     {"($value + $value)", "($value - $value)", "($value * $value)", "($value * $value + $value)", "(-$value)",
      "($value / $value)", "($value / ($S)$literal)"}},
    {"value",
     deep | real,
     18,
     {"fabs($value)", "floor($value)", "ceil($value)", "trunc($value)", "rint($value)", "round($value)",
      "sqrt(fabs($value))", "fma($value, $value, $value)", "(fmin($value, $value) + ($S)0)",
      "(fmax($value, $value) + ($S)0)", "copysign($value, CONVERT($T, , $mask))"}},
    {"value",
     deep | integer | scalar | reals,
     1,
     {"($T)AS(uint, fmax($float, -1.0f))", "($T)AS(ulong, fmin($double, 1e9))"}},
};

const std::vector<Rules> conversions = {
    {"value", deep | converts | scalar, 14, {"($T)$other"}},
    {"value", deep | converts | vector, 14, {"CONVERT($T, , $other)"}},
    {"value", deep | integer | from_integer, 5, {"CONVERT($T, _sat, $other)"}},
    {"value",
     deep | integer | from_real,
     24,
     {"CONVERT($T, _sat, $other)", "CONVERT($T, _sat_rte, $other)", "CONVERT($T, _sat_rtp, $other)",
      "CONVERT($T, _sat_rtn, $other)", "CONVERT($T, _sat_rtz, $other)",
      "CONVERT($T, , fmin(fabs($other), SPLAT($O, ($P)127)))",
      "CONVERT($T, _rte, fmin(fabs($other), SPLAT($O, ($P)127)))"}},
    {"value",
     deep | integer | from_real | scalar,
     8,
     {"($T)(int)fmin(fmax($other, ($O)-2e9), ($O)2e9)", "($T)(uint)fmin(fabs($other), ($O)4e9)",
      "($T)(long)fmin(fmax($other, ($O)-9e18), ($O)9e18)", "($T)(ulong)fmin(fabs($other), ($O)18e18)"}},
    {"value",
     deep | real,
     6,
     {"CONVERT($T, _rte, $other)", "CONVERT($T, _rtz, $other)", "CONVERT($T, _rtp, $other)",
      "CONVERT($T, _rtn, $other)"}},
};

const std::vector<Rules> choices_and_components = {
    {"value", deep | scalar, 9, {"($T)($condition ? $value : $value)"}},
    {"value", deep | vector, 3, {"($condition ? $value : $value)"}},
    {"value",
     deep,
     5,
     {"select($value, $value, $mask)", "select($value, $value, ($G)($value $compare $value))",
      "select($value, $value, CONVERT($G, , ($Q)($other $compare $other)))"}},
    {"value", deep | vector | integer, 3, {"($T)AS($T, $value $compare $value)"}},
    {"value", deep | vectors, 14, {"SWIZZLE($T, $source, $digits)"}},
    {"value", deep | vector | power_of_two, 1, {"shuffle($value, AS($U, $mask))"}},
    {"value", deep | scalar | vectors, 2, {"($T)AS(uint, $uchar4)", "($T)SWIZZLE(short, AS(short4, $ulong), 2)"}},
    {"value", deep | helpers | variables, 5, {"$function(ARGUMENTS, $value)"}},
};

const std::vector<Rules> conditions = {
    {"compare", 0, 1, {"<", "<", ">", "<=", ">=", "==", "!="}},
    {"condition", 0, 8, {"$agreed"}},
    {"condition",
     0,
     14,
     {"(i < n - u)", "(i >= $K)", "(i > 0 && i < n - 1)", "(x < $K * 9)", "(x != $K)", "(x == 0)", "(y & 1)", "(i & 1)",
      "(i % 37 == $K)", "(i % 3 != 0)", "((i & 15) == $K)", "(x + y < $uniform)", "($counter < $count)"}},
    {"condition", groups, 14, {"$lanes"}},
    // With a known local size, these are masks that are constants.
    {"lanes",
     0,
     1,
     {"(get_local_id(0) == 0)", "(get_local_id(0) == $K)", "(get_local_id(0) < $K)", "(lid == 0)", "(lid < $K)",
      "(lid == size - 1)", "(get_local_id(0) & 1)", "(get_local_id(0) >= $K)", "(get_local_id(0) % 4 == 1)"}},
    {"condition", deep | scalar, 16, {"($value $compare $value)", "($value $compare ($T)$literal)"}},
    {"condition", deep | scalar | integer, 8, {"(($value & 1) != 0)", "($value % 5 < 2)"}},
    {"condition",
     deep | vector,
     16,
     {"ANY($N, ($G)($value $compare $value))", "ALL($N, ($G)($value $compare $value))"}},
    {"condition", deep, 7, {"($condition && $condition)", "($condition || $condition)", "!$condition"}},
    // The same throughout a work-group.
    {"agreed", 0, 4, {"(u < $K)", "($uniform & 1)", "(step != 1)", "(n > 100)"}},
    {"agreed", groups, 1, {"(group & 1)", "(get_group_id(0) != 0)"}},
};

}  // namespace

Topics value_rules() {
  return {leaves, integer_arithmetic, real_arithmetic, conversions, choices_and_components, conditions};
}

}  // namespace heddle::differential
