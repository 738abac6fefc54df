// Generated kernels, held to their footprints by HEDDLE_CHECK=footprints, and run in pieces that get only their bytes.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "tests/rigs/launches.h"

namespace heddle::commands {
namespace {

using runtime::Access;
using runtime::Handle;
using runtime::Mode;
using runtime::WorkPtr;
using Bytes = std::vector<std::byte>;

constexpr std::size_t buffer_bytes = 4 * 8192;
constexpr std::size_t launches_of_a_kernel = 12;

// A capital after $ stands for a random piece. An index is from the middle of its buffer, and stays inside it.
//   S statement   L statement in a loop over k   C condition   I index   O index that is likely a work-item's own
//   T int from -600 to 600   W uint of any value   U uniform int from 0 to 40   K from 1 to 5   P buffer   V value
using Rules = std::vector<std::string_view>;
const std::map<char, Rules> grammar = {
    {'S',
     {"b[$O] = $V;",
      "b[$O] = $V;",
      "b[i] = $V;",
      "v += $V;",
      "$P[$I] = $V;",
      "b[$O] += $V;",
      "if ($C) { $S }",
      "if ($C) { $S } else { $S }",
      "if ($C) return;",
      "if ($C) b[i] = $V; else b[i] = 7;",
      "b[2 * i] = v; b[2 * i + 1] = $V;",
      "vstore3((uint3)(v), $T + 700, b - 2100);",
      "((global uchar*)b)[$O] = v;",
      "{ global uint* p = $C ? a + $T : b + $K; v += p[$T]; }",
      "{ global uint* p; if ($C) { p = c; v += a[i]; } else { p = d; v *= 3 * b[$T]; } p[4096 + i] = v; }",
      "{ int t = $T; if ($C) t = $T; b[t] = $V; }",
      "switch ($T) { case 0: $S break; case $K + 1: return; default: $S }",
      "for (int k = 0; k < $K; ++k) { $L }",
      "for (int k = $K; k > 0; k--) { $L }",
      "for (int k = -$K; k <= u % 6; k += $K) { $L }",
      "for (uint k = 0; k != u % 5; ++k) { $L }",
      "{ int k = 0; do { $L } while (++k < u % 6); }",
      "for (int k = 1; k < 7; k *= 2) { $L }",
      "for (int k = 0; k < 6 && $C; ++k) { $L }",
      "for (int k = 0;; ++k) { b[4 * i + k] = v; if (k >= (i & 3)) break; v += a[i]; $S }",
      "for (uchar j = 250 + $K; j != 3; ++j) b[j + $T] = v;",
      "for (int j = i; j < n; j += get_global_size(0) * get_global_size(1)) b[j] = $V;",
      "for (uint j = lx; j < u; j += get_local_size(0)) b[gx * 40 + j] = $V;",
      "for (int j = $T, end = min(j + $K, $T); j < end; ++j) $P[j] += 1;",
      "for (global uint *p = b + 3 * i, *end = p + $K; p < end; ++p) *p = v;"}},
    {'L',
     {"b[$K * i + (int)k] = $V;", "v += a[$T + (int)k * $U];", "b[(int)k * 300 + i] = v;", "if ($C) break; $L",
      "if ($C) continue; $L", "if (k == $K) { $L }", "if (k >= 1) { $L }", "if (i + (int)k < n) b[i + (int)k] = v;",
      "$L $L", "$S", "for (int q = 0; q < (int)k; ++q) b[$K * i + q] = v;"}},
    {'C', {"i < n",    "i >= n",      "x < u",    "x == 0",        "y == 0",          "x != $U", "lx == 0",
           "lx < $K",  "$T < $T",     "$T == $T", "(uint)$T < $U", "(size_t)$T <= n", "$W < $W", "(int)$W > $T",
           "(i & $K)", "(a[$I] & 1)", "u > 20",   "($C && $C)",    "($C || $C)",      "!($C)"}},
    {'O',
     {"i", "i", "i + $U", "n - i", "$K * i", "x * (int)get_global_size(1) + y", "gx", "i / $K", "i ^ $K",
      "(int)((uint)i + w - w / 3 * 3)", "y * 16 + x", "$I"}},
    {'I',
     {"$T", "$T", "$T + $T", "$K * $T", "$W % 3000", "$W & 1023", "$W >> 21", "(uchar)$W", "(char)$W", "(short)$W / 16",
      "min($W, 2000u)", "clamp((int)$W, -$T - 600, 999)", "(a[$T] & 511)", "(int)(($W * 0x100000001ul) >> 54)"}},
    {'T',
     {"i",
      "i",
      "x",
      "y",
      "lx",
      "gx",
      "$U",
      "n",
      "(i - $K)",
      "(i + $U)",
      "(n - i)",
      "(x - y)",
      "(lx * (y & 7))",
      "(-$T)",
      "($T / $K)",
      "($T % ($U + 1))",
      "($T >> $K)",
      "($T & $U)",
      "($T & -8)",
      "(($T | $K) / 2)",
      "(($T ^ $T) / 2)",
      "min($T, $T)",
      "max($T, $T)",
      "clamp($T, 0, n)",
      "(int)abs($T)",
      "($C ? $T : $T)",
      "(int)($C)",
      "((i + n) % (n + 1))",
      "(int)get_local_size(0)",
      "(x << (y & 1))",
      "(int)sub_sat((uint)i, (uint)u)"}},
    {'W',
     {"(uint)$T", "(uint)$T", "w", "(w + i)", "(w - $W)", "($W + $W)", "($W * $W)", "($W << $K)", "($W * 0x1000000u)",
      "($W >> u)", "($W / (uint)$T)", "~$W", "($W & w)", "a[$T]"}},
    {'U', {"u", "u", "$K", "(40 - u)", "(u / $K)"}},
    {'K', {"1", "1", "2", "2", "3", "4", "5"}},
    {'P', {"a", "b", "b"}},
    {'V', {"v", "a[i]", "a[$I]", "(a[$O] + a[$I])", "(v * 3 + i)"}},
};

class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  // The kernel's ranges have at most 512 work-items, at an offset of at most 8, and n is at most 540.
  std::string kernel() {
    return expand(fmt::format(R"(
      kernel void k(global uint* a, global uint* b, int n, int u, uint w) {{
        int x = get_global_id(0), y = get_global_id(1), lx = get_local_id(0), gx = get_group_id(0), i = {};
        uint v = i;
        global uint *c = a, *d = b;
        a += 4096, b += 4096;
        {}
      }})",
                              std::array{"y * get_global_size(0) + x", "get_global_linear_id()",
                                         "(y * get_num_groups(0) + gx) * get_enqueued_local_size(0) + lx"}[below(3)],
                              std::array{"$S", "$S $S", "if (i < n) { $S }", "$S $S $S"}[below(4)]),
                  0);
  }

  std::vector<Argument> arguments(Handle& first, Handle& second) {
    const runtime::Slice a{{first, 0}, buffer_bytes};
    const runtime::Slice b = below(5) == 0 ? runtime::Slice{{first, 4 * below(2) * below(100)}, buffer_bytes}
                                           : runtime::Slice{{second, 0}, buffer_bytes};
    const std::uint32_t edge = std::array{0U, 1U << 31, 1U << 16, below(~0U)}[below(4)];
    return {a, b, below(541), below(41), edge - below(300)};
  }

  Bytes noise(std::size_t size) {
    Bytes bytes(size);
    for (std::size_t at = 0; at < size; at += 4) {
      const std::uint32_t word = below(~0U);
      std::memcpy(&bytes[at], &word, 4);
    }
    return bytes;
  }

 private:
  std::string expand(std::string_view text, unsigned depth) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] != '$') {
        result += text[at];
        continue;
      }
      const Rules& rules = grammar.at(text[++at]);
      result += expand(rules[below(depth < 4 ? rules.size() : 2)], depth + 1);
    }
    return result;
  }

  std::mt19937 random_;
};

bool conflict(const runtime::Work& one, const runtime::Work& other) {
  for (const Access& a : one.accesses())
    for (const Access& b : other.accesses())
      if ((a.writes() || b.writes()) &&
          std::max(a.addresses.begin, b.addresses.begin) < std::min(a.addresses.end, b.addresses.end))
        return true;
  return false;
}

// Two buffers, side by side.
class Memory {
 public:
  static constexpr std::size_t handle_bytes = buffer_bytes + 512;

  // Runs the work as a node with memory of its own would: only the bytes that it claims come and go.
  void run_apart(const runtime::Work& work, const Bytes& before, Bytes& after) {
    std::memset(bytes.data(), 0xA5, bytes.size());
    for (const Access& access : work.accesses())
      if (access.mode != Mode::overwrite) copy(access, before, bytes);
    run_here(work);
    for (const Access& access : work.accesses())
      if (access.writes()) copy(access, bytes, after);
  }

  Bytes bytes = Bytes(2 * handle_bytes);
  Ref<Handle> first = Handle::wrap(std::span(bytes).first(handle_bytes));
  Ref<Handle> second = Handle::wrap(std::span(bytes).last(handle_bytes));

 private:
  void copy(const Access& access, const Bytes& from, Bytes& to) const {
    const std::size_t start = access.addresses.begin - reinterpret_cast<std::uintptr_t>(bytes.data());
    std::memcpy(to.data() + start, from.data() + start, access.addresses.size());
  }
};

struct Tally {
  unsigned launches = 0, tight = 0, overwriting = 0, split = 0;

  void count(const runtime::Work& work) {
    const auto accesses = work.accesses();
    if (std::ranges::none_of(accesses, &Access::writes)) return;
    ++launches;
    tight += std::ranges::all_of(accesses, [](const Access& any) { return any.addresses.size() < buffer_bytes / 4; });
    overwriting += std::ranges::count(accesses, Mode::overwrite, &Access::mode) != 0;
  }
};

void check_kernel(std::uint32_t seed, Tally& tally) {
  Generator generator(seed);
  const std::string source = generator.kernel();
  RC_LOG() << "seed " << seed << source;
  const Ref<Program> program = build_watched(source, seed % 8 == 0 ? SimdLimit::widest : SimdLimit::none);
  NdRange range = std::array<NdRange, 6>{{{{512, 1, 1}, {32, 1, 1}},
                                          {{500, 1, 1}, {48, 1, 1}},
                                          {{256, 1, 1}, {4, 1, 1}},
                                          {{32, 16, 1}, {8, 2, 1}},
                                          {{20, 13, 1}, {10, 3, 1}},
                                          {{2, 192, 1}, {1, 16, 1}}}}[generator.below(6)];
  Memory memory;
  const Bytes before = generator.noise(memory.bytes.size());
  for (std::size_t launch = 0; launch < launches_of_a_kernel; ++launch) {
    range.offset[0] = generator.below(2) * generator.below(9);
    const WorkPtr whole = launch_of(*program, range, generator.arguments(*memory.first, *memory.second));
    std::ranges::copy(before, memory.bytes.begin());
    run_here(*whole);
    const Bytes expected = memory.bytes;
    tally.count(*whole);

    const std::uint64_t slabs = slabs_of(*whole);
    if (slabs < 2) continue;
    const std::uint64_t one = 1 + generator.below(slabs - 1), other = one + generator.below(slabs - one);
    std::vector<WorkPtr> pieces;
    for (const Range part : {Range{other, slabs}, {one, other}, {0, one}})
      if (!part.empty()) pieces.push_back(whole->cut({})->piece(part));
    Bytes after = before;
    bool are_apart = true;
    for (const WorkPtr& piece : pieces) {
      memory.run_apart(*piece, before, after);
      for (const WorkPtr& rival : pieces) are_apart &= rival == piece || !conflict(*piece, *rival);
    }
    const bool is_same = after == expected;
    RC_ASSERT(!are_apart || is_same);
    tally.split += are_apart && after != before;
  }
}

TEST(Footprints, HoldForGeneratedKernelsWholeAndInPieces) {
  Tally tally;
  EXPECT_TRUE(rc::check([&] {
    check_kernel(*rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>())), tally);
  }));
  fmt::print("Of {} launches that write, {} were tight, {} overwrote, and {} were split\n", tally.launches, tally.tight,
             tally.overwriting, tally.split);
  EXPECT_GT(tally.tight, tally.launches / 2);
  EXPECT_GT(tally.overwriting, tally.launches / 4);
  EXPECT_GT(tally.split, tally.launches / 5);
}

}  // namespace
}  // namespace heddle::commands
