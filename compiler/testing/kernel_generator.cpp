#include "compiler/testing/kernel_generator.h"

#include <fmt/format.h>

#include <random>
#include <string_view>
#include <vector>

namespace heddle::compiler {
namespace {

using Choices = std::vector<std::string_view>;

// The grammar. A capital after $ stands for a random piece:
//   E expression   U uniform expression   C condition   V variable   I index into `in`   O own place in `out`
//   K small number   B block   L loop body   G block that the whole group runs   N a new name, then n for the same
const Choices expressions = {"($E + $E)",
                             "($E - $E)",
                             "($E * $E)",
                             "($E ^ $E)",
                             "($E & $E)",
                             "($E >> $K)",
                             "($E / ($E | 1))",
                             "($E % ($U + 1))",
                             "min($E, $E)",
                             "($C ? $E : $E)",
                             "rotate($E, $E)",
                             "in[$I]",
                             "in[$I]",
                             "in[$I]",
                             "table[$U & 7]",
                             "table[$E & 7]",
                             "(uint)((global const uchar*)in)[$I]",
                             "(uint)((global const ushort*)in)[$I]",
                             "(uint)(((global const ulong*)in)[$I] >> 9)",
                             "sum(vload4($I, in))",
                             "sum(convert_uint4(((global const uchar4*)in)[$I]))",
                             "sum((uint4)(vload3($I, in), $E))",
                             "sum(q.wzyx * $E)",
                             "(uint)as_uchar4($E).z",
                             "pairs[$U & 1].b",
                             "out[$O]",
                             "(uint)((float)($E & 255) * 0.37f + (float)($E & 63))",
                             "(uint)(((ulong)$E * $E) >> 29)",
                             "walk($E, $U)"};
const Choices leaves = {
    "$V", "$V",    "$V", "(uint)id", "(uint)x", "(uint)y", "(uint)get_local_id(0)", "(uint)get_group_id(0)",
    "$U", "in[$I]"};
const Choices uniforms = {"u", "$Ku", "(u * $Ku)", "in[$K]", "turn"};
const Choices conditions = {"($E & 1)", "($E % 5 < 2)", "($U & 1)",   "(u < $K)",   "(x < $K * 9)",   "(x != $K)",
                            "(y & 1)",  "($E < $E)",    "($C && $C)", "($C || $C)", "(id % 37 == $K)"};
const Choices indices = {"id",
                         "id + $K",
                         "id * 2 + 1",
                         "id * 3",
                         "(uint)id + u",
                         "count - 1 - id",
                         "$U % 64",
                         "clamp(x - $K, 0, width - 1)",
                         "max(id - $K, 0)",
                         "(id + $K) % width",
                         "(id + u) & 63",
                         "(uint)(id - $K) % (uint)count",
                         "id / width",
                         "(id >> 5) + x",
                         "(x == $K ? 0 : id + 1)",
                         "(uchar)(id + 250)",
                         "(char)id + 128",
                         "min((uint)(id - $K), 99u)",
                         "$V % count",
                         "id ^ $K",
                         "id ^ (u << 4)",
                         "id | (u << 5)",
                         "(id ^ 63) + (id & -(1 << u))",
                         "2 * id - (id & ((1 << u) - 1))",
                         "(uint)x / 2 + u",
                         "(int)(x * 0.7f) + $K",
                         "(size_t)id * 3 / 2",
                         "x + $K",
                         "cursor % 512"};
const Choices places = {"id",
                        "count + id",
                        "2 * count + 2 * id",
                        "2 * count + 2 * id + 1",
                        "5 * count - 1 - id",
                        "5 * count + id * 7 + $U % 7"};
const Choices simple_statements = {
    "$V = $E;",
    "$V += $E;",
    "$V ^= $E;",
    "out[$O] = $E;",
    "out[$O] += $E;",
    "table[$U & 7] = $E;",
    "table[$E & 7] += $E;",
    "q = q.yzwx + (uint4)($E, $E, 1, 2);",
    "vstore4(q, id, out + 12 * count);",
    "vstore4(max(vload4(id, in) * $E, vload4($I, in)) + (uint4)(u, 1, 2, 3), id, out + 12 * count);",
    "cursor += width;",
    "for (int $N = 0; $n < u * 3; ++$n) $V = $V * 3 + in[x * 9 + $n] * in[y + $n];",
    "for (int $N = 0; $n < u * 5; ++$n) $V = $V * 5 + ((global const uchar*)in)[id * 33 + $n];",
    "for (int $N = 0; $n < u; ++$n) $V += in[$n * 64 + x] ^ y;",
    "((global uchar*)(out + 16 * count))[id] = $E;",
    "atomic_add(out + 17 * count, $E);",
    "atomic_xor(out + 17 * count + 1 + $E % 4, $E);",
    "pairs[$E & 1].a = $E;"};
const Choices compound_statements = {
    "if ($C) { $B }", "if ($C) { $B } else { $B }", "if ($C) { out[$O] = $E; if ($C) goto finish; }",
    "for (uint $N = 0; $n < $U % 4; ++$n) { $L }", "for (uint $N = $E % 5; $n > 0; --$n) { $L }",
    "{ uint $N = 0; do { $V += $n; $L } while (++$n < 4 && $C); $V += $n; }",
    "switch ($E % 4) { case 0: $B case 1: $B break; case 2: break; default: $B }",
    // A cycle with two ways in.
    "{ uint $N = 0; if ($C) goto in_$n; top_$n: $V += $E; in_$n: $V ^= $E; if (++$n < 3 && $C) goto top_$n; }"};
const Choices loop_statements = {"if ($C) break;", "if ($C) continue;", "if ($C) { $V = $E; break; }"};
const Choices group_statements = {
    "barrier(CLK_LOCAL_MEM_FENCE); tile[lid] = $E; barrier(CLK_LOCAL_MEM_FENCE); $V += tile[(lid + $U) % size];",
    "barrier(CLK_LOCAL_MEM_FENCE); tile[size - 1 - lid] = $E; barrier(CLK_LOCAL_MEM_FENCE); $V ^= tile[$E % size];",
    "if ($U & 1) { $G }",
    "if (get_group_id(0) & 1) { $G } else { $G }",
    "for (uint $N = 0; $n < $U % 3 + 1; ++$n) { $G ++turn; }",
    "$B"};

constexpr std::string_view frame = R"(
#pragma OPENCL FP_CONTRACT OFF
uint sum(uint4 v) {{ return v.x + 3 * v.y + 5 * v.z + 7 * v.w; }}
uint walk(uint v, uint limit) {{
  for (uint i = 0; i < limit % 5; ++i, v = v * 5 + 1)
    if (v % 3 == 0) return i;
  return v;
}}
kernel void k(global const uint* in, global uint* out, uint u) {{
  const int x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  const int width = get_global_size(0), count = width * get_global_size(1), id = y * width + x;
  {}
  uint a = in[id], b = id, c = u, d = 1, turn = 0, table[8] = {{0}};
  uint4 q = (uint4)(a, b, 3, 4);
  struct {{ uchar a; uint b; }} pairs[2] = {{{{1, a}}, {{2, b}}}};
  int cursor = id;
  {}
  {}
finish:
  out[18 * count + 8 + id] = a + 3 * b + 5 * c + 7 * d + sum(q) + table[u] + pairs[u & 1].a + in[cursor % 512];
}})";

class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  GeneratedKernel kernel() {
    const bool has_groups = below(2) == 0;
    const std::uint64_t row = std::array{4U, 8U, 16U, 19U, 32U, 64U, 67U, 128U}[below(8)];
    const std::uint64_t rows = row < 64 ? 1 + below(4) : 1 + below(2);
    const std::uint64_t height = has_groups ? 2 : row < 32 && below(2) == 0 ? 130 : 8;  // Tall enough to jam rows.
    Range range{{row * (has_groups ? 2 : 1 + below(6)), rows * height, 1}, {row, rows, 1}, {below(3), below(2), 0}};
    const std::string group_names = has_groups ? R"(local uint tile[256];
  const uint size = get_local_size(0) * get_local_size(1), lid = get_local_id(1) * get_local_size(0) + get_local_id(0);)"
                                               : "";
    if (!has_groups && row % 4 == 0) range.local[0] = 1U << below(3);
    may_finish_ = false;
    const std::string with_barriers = has_groups ? expand("$G $G", 3) : "";
    may_finish_ = true;
    const std::size_t count = range.global[0] * range.global[1];
    return {fmt::format(frame, group_names, with_barriers, expand("$B $B", 3)), range, 12 * count + 4096,
            19 * count + 8};
  }

 private:
  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

  std::string one_of(const Choices& choices, int depth) {
    std::string_view choice;
    do choice = choices[below(choices.size())];
    while (!may_finish_ && choice.find("goto finish") != std::string_view::npos);
    return expand(choice, depth);
  }

  std::string statements(char kind, int depth) {
    std::string text;
    for (unsigned left = 1 + below(3); left > 0; --left) {
      if (kind == 'G')
        text += depth > 1 ? one_of(group_statements, depth - 1) : expand(group_statements[below(2)], 1);
      else if (kind == 'L' && below(3) == 0)
        text += one_of(loop_statements, 1);
      else
        text += depth > 0 && below(2) == 0 ? one_of(compound_statements, depth - 1) : one_of(simple_statements, 1);
      text += '\n';
    }
    return text;
  }

  std::string piece(char kind, int depth) {
    switch (kind) {
      case 'E': return depth > 0 && below(4) != 0 ? one_of(expressions, std::min(depth, 2) - 1) : one_of(leaves, 0);
      case 'U': return one_of(uniforms, 0);
      case 'C': return one_of(conditions, 0);
      case 'I': return one_of(indices, 0);
      case 'O': return one_of(places, 0);
      case 'V': return {"abcd"[below(4)]};
      case 'K': return std::to_string(below(8));
      default: return statements(kind, depth);
    }
  }

  std::string expand(std::string_view pattern, int depth) {
    std::string text;
    std::string name;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '$') {
        text += pattern[i];
        continue;
      }
      const char kind = pattern[++i];
      if (kind == 'N') name = fmt::format("n{}", names_++);
      text += kind == 'N' || kind == 'n' ? name : piece(kind, depth);
    }
    return text;
  }

  std::mt19937 random_;
  unsigned names_ = 0;
  bool may_finish_ = true;  // Not while barriers are still to come.
};

}  // namespace

GeneratedKernel generate_kernel(std::uint32_t seed) { return Generator(seed).kernel(); }

}  // namespace heddle::compiler
