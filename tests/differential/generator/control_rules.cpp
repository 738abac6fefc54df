// Statements. Only its own loop changes a counter, and each jump backwards uses up fuel.
#include "tests/differential/generator/grammar.h"

namespace heddle::differential {
namespace {

using namespace trait;

const std::vector<Rules> simple_statements = {
    {"statement", 0, 16, {"$V = $value; "}},
    {"statement", integer, 8, {"$V ^= $value; ", "$V = rotate($V, SPLAT($T, ($S)3)) ^ $value; "}},
    {"statement", integer | wraps, 10, {"$V += $value; ", "$V = $V * ($S)3 + $value; ", "$V -= $value; "}},
    {"statement", real, 14, {"$V += $value; ", "$V = $V * ($S)0.5f + $value; "}},
    {"statement", vector, 6, {"ASSIGN($V, 1, $element); ", "ASSIGN($V, 10, $pair); ", "$V[$count % $N] = $element; "}},
    {"statement", 0, 5, {"hash = hash * 5 + $K; ", "hash += $counter; "}},
    {"statement", effects, 28, {"$output"}},
    {"statement", effects | atomics, 10, {"$atomic"}},
    {"statement",
     arrays,
     8,
     {"$TABLE[$slot] = $value; ", "$TABLE[$slot] = $TABLE[$slot]; ",
      "{ $T* p = $condition ? &$V : $TABLE + $slot; *p = $value; } ",
      "for (int j = 0; j < $Z; ++j) $TABLE[j] = $TABLE[(j + $count) % $Z]; "}},
    {"statement",
     arrays | scalar | has_input,
     6,
     {"records[$count % 3].field$B[$count & 1] = $value; ", "records[$count % 3] = records[$count % 3]; ",
      "{ Record copy = records[$count % 3]; copy.field$B[1] = $value; ++copy.tag; records[$count % 3] = copy; } "}},
    {"statement",
     arrays | scalar | has_input,
     3,
     {"for (int j = 0; j < u * 3; ++j) if (((global const uchar*)in$B)[((global const uchar*)in$B)[i + j]] > 128) "
      "$TABLE[j % $Z] = j; "}},
    {"statement", helpers | effects, 4, {"$procedure(ARGUMENTS, &$V); "}},
    // Each work-item walks a row of its own; rows share a column; the items stride over a long array.
    {"statement",
     scalar | has_input,
     5,
     {"for (int j = 0; j < u * 5; ++j) $V = $V / 2 + in$B[i * 9 + j] / 2; ",
      "for (int j = 0; j < u; ++j) $V = $V / 2 + in$B[j * width + x] / 4 - in$B[y * 9 + j] / 4; ",
      "for (int j = i; j < 3 * n + u; j += n) FOLD($U, in$B[j]); ",
      "for (uchar j = 250 + $K % 6; j != 3; ++j) FOLD($U, in$B[j + i]); ",
      "for (global const $T *p = in$B + ($near), *end = p + $count; p != end; ++p) FOLD($U, *p); "}},
};

const std::vector<Rules> structured_control = {
    {"statement", nests, 24, {"if ($condition) { $block } ", "if ($condition) { $block } else { $block } "}},
    {"statement",
     nests | may_loop,
     22,
     {"for ($C = 0; $C < $count; ++$C) { $body } ", "for ($C = 0; $C < u; ++$C) { $body } ",
      "for ($C = $count; $C > 0; --$C) { $body } ", "for ($C = $count; $C < 8; $C += step) { $body } ",
      "for ($C = 1; $C < 5; $C *= 2) { $body } ", "$C = 0; do { $body } while (++$C < 4 && $condition); ",
      "$C = 0; while ($C < 5 && $condition) { ++$C; $body } "}},
    {"statement",
     nests,
     6,
     {"switch ($count) { case 0: ; $block case 1: ; $block break; case 2: break; default: ; $block } ",
      "switch ($count) { case 1: case 3: ; $block break; default: ; $block case 4: case 7: ; $block } ",
      "switch ($uchar) { case 0: case 255: ; $block if ($condition) break; case 1: case 128: ; $block } "}},
    {"statement",
     in_loop,
     16,
     {"if ($condition) break; ", "if ($condition) continue; ", "if ($condition) { $V = $value; break; } "}},
    {"statement", may_leave, 4, {"if ($condition) return; ", "if ($condition) { $output return; } "}},
    {"statement", returns_value, 12, {"if ($condition) return $result; "}},
};

const std::vector<Rules> jumps = {
    {"statement", gotos | may_leave, 3, {"if ($condition) goto finish; "}},
    {"statement", gotos | nests | may_loop, 20, {"$machine"}},
    {"statement", in_machine, 8, {"$transition"}},
    {"statement",
     gotos | nests,
     5,
     {"if ($condition) goto past$F; $block past$F: ; ",
      "if ($condition) { $block if ($condition) goto other$F; $block } else { $block other$F: ; $block } "}},
    {"statement",
     gotos | nests | may_loop,
     9,
     {"$C = 0; if ($condition) goto into$F; for (; $C < $count; ++$C) { $body into$F: ; $body } ",
      "for ($C = 0; $C < $count; ++$C) { $body if ($condition) goto out_of$F; } $block out_of$F: ; ",
      "$C = $count; switch ($count & 3) { case 0: do { $body case 1: ; $body case 2: ; $body } while (++$C < 4); } "}},
    {"states",
     0,
     1,
     {"{ int fuel$L = 0; $entry $entry a$L: ; $state b$L: ; $state c$L: ; $state } ",
      "{ int fuel$L = 0; if ($condition) goto b$L; if ($condition) goto c$L; "
      "a$L: ; $state b$L: ; $block c$L: ; $block if (++fuel$L < 5) goto a$L; } ",
      "{ int fuel$L = 0; switch ($count) { case 1: goto b$L; case 2: goto c$L; case 3: goto d$L; } "
      "a$L: ; $state b$L: ; $state c$L: ; $state d$L: ; $state } "}},
    {"state", 0, 1, {"hash = hash * 7 + $K; $transition", "hash = hash * 3 + $K; $block $transition"}},
    {"entry", 0, 1, {"if ($condition) goto $label; "}},
    {"transition", 0, 1, {"if (++fuel$L < 6 && $condition) goto $label; ", "if (++fuel$L < $count) goto $label; "}},
    {"label", 0, 1, {"a$L", "b$L", "c$L"}},
};

// What a whole work-group runs.
const std::vector<Rules> group_control = {
    {"together", 0, 8, {"$exchange", "$exchange $block", "$block $exchange"}},
    {"together",
     nests,
     6,
     {"if ($agreed) { $phases } ", "if ($agreed) { $phases } else { $phases } ",
      "for (int t$F = 0; t$F <= $uniform % 3; ++t$F) { $phases turn = (turn + 1) & 7; } ",
      "for (int t$F = 0; t$F < 3; ++t$F) { $phases if ($agreed) break; $phases } "}},
};

}  // namespace

Topics control_rules() { return {simple_statements, structured_control, jumps, group_control}; }

}  // namespace heddle::differential
