// Indices, loads and stores. A counter is from 0 to 12, and m is at least 16 * (n + 256).
#include "tests/differential/generator/grammar.h"

namespace heddle::differential {
namespace {

using namespace trait;

const std::vector<Rules> indices = {
    // Below n + 256.
    {"near", 0, 30, {"i", "i", "id", "i + $K", "i + u", "(uint)i + u", "id + $counter", "x", "x + $K"}},
    {"near", 0, 6, {"n - 1 - i", "n + $K - id", "(uint)n - i"}},
    {"near", 0, 4, {"$uniform", "$counter", "y"}},
    {"near",
     0,
     10,
     {"clamp(i - $K, 0, n - 1)", "max(i - $K, 0)", "min(i + u, n - 1)", "clamp(x + $counter - 3, 0, width - 1)",
      "(i + $K) % n", "(i + n - 1) % n", "(uint)(i - $K) % (uint)n", "(i + width) % n", "(x == $K ? 0 : i + 1)",
      "min((uint)(i - $K), 99u)", "(x == 0 ? i + width - 1 : i - 1) % n"}},
    {"near",
     0,
     10,
     {"i / 2", "(uint)x / 2 + u", "i / 3 + $K", "i / step", "i >> $K", "i / width", "(int)(i * 0.7f) + $K", "i ^ $K",
      "i ^ (u << 4)", "i | (u << 3)", "i & -(1 << u)", "i ^ 63", "i % step"}},
    // They wrap in the middle of a pack.
    {"near",
     0,
     6,
     {"(i + u) & 63", "(uchar)(i + 250)", "(char)i + 128", "(wild + i) & 255", "(wild + i) % 200",
      "(size_t)(wild + i) - wild & 255", "((ulong)(wild + i) >> 31) + i", "(ushort)(wild - i) >> 8",
      "get_global_id(0) % n", "(uint)get_global_id(0) - (uint)get_global_offset(0)", "least + i + back"}},
    {"near",
     lenient,
     8,
     {"((int)wild + i) & 255", "(i * 1103515245 + 12345 >> 24) + 128", "((int)wild + i) % 100 + 100",
      "((long)((int)wild + i) >> 31 & 1) + i", "(int)wild + i - (int)wild", "(uint)abs((int)wild - i) % n",
      "clamp((int)wild + i, 0, n)", "(int)get_global_id(0) - (int)get_global_offset(0)"}},
    // The fields of an id.
    {"near",
     0,
     5,
     {"i & 7", "(i >> 3) + (i & 7) * 4", "(id & 15) + (id >> 4 | 1) * 8",
      "(get_global_id(0) & 7) + (get_global_id(0) >> 3 & 31)", "((int)get_global_id(0) * 4 + 64 >> 2 ^ 32) & 127"}},
    {"near",
     groups,
     5,
     {"(lid & 3) * 8 + (lid >> 2)", "(get_local_id(0) + 8 * get_local_id(1)) % 8 + (lid >> 3 | 1)",
      "(get_local_id(0) >> 2 & 30) + (get_local_id(0) < 16 ? 100 : get_local_id(0) & 15)"}},
    {"near", groups, 3, {"lid", "group", "size - 1 - lid"}},
    {"near", deep, 6, {"$uint % n", "$uchar", "$int & 255", "($condition ? $near : $near)"}},
    // Below m - 16.
    {"index", 0, 24, {"$near"}},
    {"index", 0, 6, {"i * 2", "i * 2 + 1", "id * 3 + $K", "i * 4 + $K", "i * step", "i * step + $counter", "i * 16"}},
    {"index",
     0,
     6,
     {"$counter * n + i", "i * 9 + $counter", "y * 9 + $counter", "$counter * width + x", "x * height + y",
      "(y + $counter) * width + x", "id * 3 / 2", "2 * i - (i & ((1 << u) - 1))", "($near) + ($near)"}},
};

const std::vector<Rules> loads = {
    {"load", scalar, 12, {"in$B[$index]"}},
    // At the very ends of the buffer.
    {"load",
     scalar,
     2,
     {"in$B[m - 1 - i]", "in$B[m - n + i]", "in$B[m - 1 - i / 2]", "($T)(i >= $J ? in$B[i - $J] : 0)",
      "($T)(i < n - u ? in$B[m - n + u + i] : 1)", "($T)(i >= u ? in$B[least + (i - u) + back] : 0)"}},
    {"load",
     scalar | integer,
     2,
     {"($T)((global const uchar*)in$B)[$index]", "($T)((global const short*)in$B)[$near]",
      "($T)(((global const ulong*)in$B)[$near] >> $K)"}},
    {"load", vector, 8, {"vload$N($near, in$B)", "vload$N(0, in$B + ($index))"}},
    {"load", vector | power_of_two, 5, {"((global const $T*)in$B)[$near]"}},
    {"value", deep | scalar | has_input, 1, {"*(($condition ? in$B : in$B + n) + ($near))"}},
    {"value", deep | scalar | has_output | effects, 3, {"$OUT[$place]"}},
    {"value", deep | scalar | arrays | integer, 1, {"($T)primes[$count]"}},
    {"value", deep | arrays | variables, 8, {"$TABLE[$slot]"}},
    {"value", deep | scalar | arrays | variables | has_input, 5, {"records[$count % 3].field$B[$count & 1]"}},
    {"value", deep | scalar | barriers | variables | from_tile, 6, {"($T)$tile"}},
    {"slot", 0, 4, {"$count % $Z", "$K % $Z", "i % $Z"}},
    {"slot", deep, 2, {"$uint % $Z"}},
};

const std::vector<Rules> stores = {
    // No two work-items have the same home. It is below n + 256 unless they own one element each.
    {"home", 0, 16, {"i", "i", "id", "(i + u)", "(i + $J)", "(n - 1 - i)"}},
    {"home", 0, 2, {"(i ^ $J)", "(i ^ (u << 2))", "(least + i + back)"}},
    {"home",
     owns_one,
     5,
     {"(m - 1 - i)", "(m - n + i)", "(i * step)", "(2 * i + 1)", "((z * height + y) * (width + $J) + x)"}},
    {"home", scatters, 2, {"((i + u) % n)", "((z * width + x) * height + y)"}},
    {"home", scatters | owns_one, 2, {"(i * 2654435761u & 4095)", "((wild + i) & 4095)"}},
    {"home", scatters | owns_one | lenient, 2, {"(i * 1103515245 + 12345 & 4095)", "((int)wild + i & 4095)"}},
    {"place", owns_one, 1, {"$HOME"}},
    {"place", owns_several, 1, {"$HOME * $OWNED + $K % $OWNED", "$HOME * $OWNED + $count % $OWNED"}},

    {"store", unguarded, 1, {"$write"}},
    {"store", guarded, 1, {"if ($GUARD) { $write } "}},
    {"write", 0, 10, {"$OUT[$place] = $value; "}},
    {"write", 0, 6, {"if ($condition) $OUT[$place] = $value; "}},
    {"write", from_input | converts, 6, {"$OUT[$place] = $otherload; ", "if ($condition) $OUT[$place] = $otherload; "}},
    {"write", groups, 6, {"if ($lanes) $OUT[$place] = $value; "}},
    {"write", groups | from_input | converts, 10, {"if ($lanes) $OUT[$place] = $otherload; "}},
    {"write", integer, 2, {"$OUT[$place] ^= $value; "}},
    {"write", owns_one, 2, {"for (int j = 0; j < u * 5; ++j) $OUT[$HOME] = $OUT[$HOME] / 2 + j; "}},
    {"write", real, 2, {"$OUT[$place] += $value; "}},
    {"write", 0, 1, {"if ($condition) $OUT[$place] = $value; else $OUT[$place] = $value; "}},
    {"write",
     owns_several,
     8,
     {"$OUT[$HOME * $OWNED] = $value; $OUT[$HOME * $OWNED + 1] = $value; ",
      "for (int j = 0; j < $OWNED; ++j) $OUT[$HOME * $OWNED + j] = $value; ",
      "for (global $T *p = $OUT + $HOME * $OWNED, *end = p + $count % $OWNED; p < end; ++p) *p = $value; "}},
    {"write", owns_several | vectors, 24, {"$wholewrite", "$wholewrite", "if ($condition) { $wholewrite } "}},
    // Here $T has $OWNED components.
    {"whole", 0, 3, {"vstore$N($value, $HOME, $OUT); ", "vstore$N($value, 0, $OUT + $HOME * $N); "}},
    {"whole", power_of_two, 2, {"((global $T*)$OUT)[$HOME] = $value; "}},
    {"whole", power_of_two, 1, {"ASSIGN(((global $T*)$OUT)[$HOME], 1, $element); "}},
};

// Each part of `counters` has operations that commute. From 200 to 207 it is only read.
const std::vector<Rules> atomic_operations = {
    {"atomic",
     0,
     5,
     {"atomic_add(counters + $count, $uint); ", "atomic_sub(counters, $uint); ", "atomic_inc(counters + $K); ",
      "atomic_dec(counters + ($uchar & 15)); ", "atomic_xor(counters + 16 + $count, $uint); ",
      "atomic_or(counters + 32 + $count, 1u << $count); ", "atomic_and(counters + 48 + $count, ~(1u << $count)); ",
      "atomic_min(counters + 64 + $count, $uint); ", "atomic_max(counters + 80 + $count, $uint); ",
      "atomic_min((global int*)counters + 96 + $count, $int); ",
      "atomic_max((global int*)counters + 112 + $count, $int); ", "atomic_inc(counters + 256 + 2 * n + ($near)); "}},
    // Whoever gets which, the tickets are the same.
    {"atomic",
     0,
     1,
     {"{ uint ticket = atomic_inc(counters + 128); atomic_add(counters + 129, ticket * ticket); } ",
      "counters[130] = 1; ",
      "{ volatile global uint* p = counters + 131; uint old, more = $uint; "
      "do old = *p; while (atomic_cmpxchg(p, old, old + more) != old); } "}},
    {"atomic",
     scalar,
     2,
     {"$V = atomic_add(counters + 256 + i, $uint); ", "$V = atomic_xchg(counters + 256 + i, $uint & 3); ",
      "$V = atomic_cmpxchg(counters + 256 + i, (uint)$K, $uint); "}},
};

// Here $T is the type of `tile`, which is whole and is only read between these.
const std::vector<Rules> sharing = {
    {"neighbour",
     0,
     4,
     {"tile[lid]", "tile[size - 1 - lid]", "tile[(lid + $uniform) % size]", "tile[$uniform % size]", "tile[lid / 2]",
      "tile[max(lid - 1, 0)]", "tile[min(lid ^ $K, size - 1)]", "tile[$counter % size]"}},
    {"neighbour", deep, 1, {"tile[$uint % size]"}},
    {"share",
     0,
     8,
     {"{ $T next = $value; $sync tile[lid] = next; $sync } $V = $neighbour; ",
      "{ $T next = $value; $sync tile[size - 1 - lid] = next; $sync } $V = $neighbour; ",
      "{ $T next = $value; int wanted = $condition; $sync if (wanted) tile[(lid + u) % size] = next; $sync } "}},
    {"share",
     0,
     3,
     {"for (int s = 1; s < size; s *= 2) { $T left = lid >= s ? tile[lid - s] : 0; $sync "
      "tile[lid] = tile[lid] / 2 + left / 2; $sync } $V = tile[lid]; ",
      "$sync for (int s = 128; s > 0; s >>= 1) { "
      "if (lid < s && lid + s < size) tile[lid] = tile[lid] / 2 - tile[lid + s] / 4; $sync } $V = tile[0]; "}},
    {"share",
     0,
     2,
     {"$sync if (lid == 0) total = $K; $sync if ($condition) atomic_add(&total, $uint); $sync $V = total; ",
      "$sync if (lid == size - 1) total = $uint; $sync $V = total; "}},
    {"share",
     0,
     2,
     {"$V = work_group_reduce_add($uint); ", "$V = work_group_reduce_max($uint); ",
      "$V = work_group_scan_inclusive_add($uint); ", "$V = work_group_any($condition != 0) != 0; "}},
    {"share",
     scatters,
     1,
     {"{ global uint* mine = counters + 256 + n + get_global_linear_id(); *mine = $uint; "
      "barrier(CLK_GLOBAL_MEM_FENCE); $V = get_local_id(0) ? mine[-1] : 0; barrier(CLK_GLOBAL_MEM_FENCE); } "}},
    // Sums and counters that are carried round a loop with barriers.
    {"share",
     0,
     3,
     {"{ int at = lid; global uint* p = counters + 200 + (lid & 1); uint sum = $uint; "
      "for (int s = 0; s < 3; ++s) { $sync sum = sum * 3 + *p + at; p += 2; at += u; $sync } $V = sum; } ",
      "{ uint a = $uint, b = lid, at = wild + lid; for (int s = 0; s <= u % 3; ++s) { "
      "uint was = a; $sync a = b + at; at += s + 1; if (s != 1) { $sync } b = was; } $V = a ^ b; } "}},
    {"sync", 0, 1, {"barrier(CLK_LOCAL_MEM_FENCE); "}},
};

}  // namespace

Topics memory_rules() { return {indices, loads, stores, atomic_operations, sharing}; }

}  // namespace heddle::differential
