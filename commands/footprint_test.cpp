// The footprints of ordinary kernels, and what rules out a cut. CTest sets HEDDLE_CHECK=footprints, so each launch that
// runs here is also held to its claims.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "commands/footprint_check.h"
#include "tests/rigs/launches.h"

namespace heddle::commands {
namespace {

using runtime::Handle;
using runtime::Mode;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t words = 1 << 16;

// A kernel with buffers a and b of that many words, and integers n and m.
class Kernel {
 public:
  explicit Kernel(std::string_view body)
      : program_(build_watched(fmt::format(R"(
          kernel void k(global int* a, global int* b, int n, int m) {{
            int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
            int lx = get_local_id(0), ly = get_local_id(1);
            {}
          }})",
                                           body))) {}

  runtime::WorkPtr launch(const NdRange& range, std::int64_t n = 0, std::int64_t m = 0, bool aliased = false) {
    const auto all = [](Handle& handle) { return runtime::Slice{{handle, 0}, handle.size()}; };
    return launch_of(*program_, range, {all(*a_), all(aliased ? *a_ : *b_), n, m});
  }

  // With a and b pointing to that word of their buffers.
  runtime::WorkPtr launch_from(std::size_t word, const NdRange& range) {
    LaunchBuilder launch(*program_, {});
    launch.bind(0, {{*a_, 0}, a_->size()}, Sharing::address, 4 * word);
    launch.bind(1, {{*b_, 0}, b_->size()}, Sharing::address, 4 * word);
    launch.set_range({.global_size = range.global,
                      .local_size = range.local,
                      .group_count = {range.global[0] / range.local[0], 1, 1}});
    return std::move(launch).build();
  }

  // Runs it, and gives its accesses in words: "a read 0-64, b overwrite 0-64".
  std::string run(const runtime::WorkPtr& work) const {
    run_here(*work);
    std::vector<std::string> accesses;
    constexpr std::array modes{"read", "update", "overwrite"};
    for (const auto& [name, handle] : {std::pair('a', a_), std::pair('b', b_)})
      for (const runtime::Access& access : work->accesses())
        if (access.handle == handle && !access.addresses.empty())
          accesses.push_back(fmt::format("{} {} {}-{}", name, modes.at(static_cast<std::size_t>(access.mode)),
                                         access.offsets().begin / 4, access.offsets().end / 4));
    return fmt::format("{}", fmt::join(accesses, ", "));
  }

  const compiler::KernelInfo& info() const { return program_->executable().kernels().front(); }

 private:
  Ref<Program> program_;
  Ref<Handle> a_ = Handle::allocate_copy(std::vector<std::byte>(4 * words));
  Ref<Handle> b_ = Handle::allocate_copy(std::vector<std::byte>(4 * words));
};

struct Example {
  const char* body;
  NdRange range;
  std::int64_t n, m;
  const char* whole;
  const char* second_quarter;  // Null if it cannot be cut.
};

const NdRange line{{1024, 1, 1}, {64, 1, 1}};
const NdRange plane{{128, 64, 1}, {16, 4, 1}};

void check(std::initializer_list<Example> examples) {
  for (const auto& [body, range, n, m, whole, second_quarter] : examples) {
    SCOPED_TRACE(body);
    Kernel kernel(body);
    const runtime::WorkPtr work = kernel.launch(range, n, m);
    EXPECT_EQ(kernel.run(work), whole);
    const std::uint64_t slabs = slabs_of(*work);
    EXPECT_EQ(slabs > 1, second_quarter != nullptr);
    if (slabs > 1 && second_quarter)
      EXPECT_EQ(kernel.run(work->cut({})->piece({slabs / 4, slabs / 2})), second_quarter);
  }
}

TEST(Footprints, ReachBothWaysFromAPointerWithinABuffer) {
  Kernel kernel("b[x] = a[-1 - x];");
  EXPECT_EQ(kernel.run(kernel.launch_from(3000, line)), "a read 1976-3000, b overwrite 3000-4024");
  const runtime::WorkPtr work = kernel.launch_from(2000, line);
  const std::uint64_t slabs = slabs_of(*work);
  ASSERT_GE(slabs, 4);
  EXPECT_EQ(kernel.run(work->cut({})->piece({slabs / 4, slabs / 2})), "a read 1488-1744, b overwrite 2256-2512");
}

TEST(Footprints, OfElementWiseKernelsAreExact) {
  check({
      {"b[x] = a[x];", line, 0, 0, "a read 0-1024, b overwrite 0-1024", "a read 256-512, b overwrite 256-512"},
      {"if (x < n) b[x] += a[x + m];", line, 500, 7, "a read 7-507, b update 0-500",
       "a read 263-507, b update 256-500"},
      {"size_t i = get_group_id(0) * get_local_size(0) + lx; if (i >= n) return; b[n - 1 - i] = 1;", line, 1000, 0,
       "b overwrite 0-1000", "b overwrite 488-744"},
      {"b[x] = 1;", {{1000, 1, 1}, {64, 1, 1}, {24, 0, 0}}, 0, 0, "b overwrite 24-1024", "b overwrite 280-536"},
      {"vstore4(vload4(x, a), x, b);", line, 0, 0, "a read 0-4096, b overwrite 0-4096",
       "a read 1024-2048, b overwrite 1024-2048"},
      {"b[2 * x] = 1; b[2 * x + 1] = a[x / 2];", line, 0, 0, "a read 0-512, b overwrite 0-2048",
       "a read 128-256, b overwrite 512-1024"},
      {"int row = x / n, column = x % n; b[row * n + column] = a[column];", line, 100, 0,
       "a read 0-100, b overwrite 0-1024", "a read 0-100, b overwrite 256-512"},
      {"for (int c = 0; c < 3; ++c) b[c * n + x] = c;", line, 1024, 0, "b overwrite 0-3072",
       "b update 256-512, b update 1280-1536, b update 2304-2560"},
  });
}

TEST(Footprints, ClaimNoOverwriteThatMayLeaveAByte) {
  check({
      {"b[2 * x] = 1;", line, 0, 0, "b update 0-2047", "b update 512-1023"},
      {"for (int k = 0;; ++k) { b[4 * x + k] = 1; if (k >= x % 4) break; }", line, 0, 0, "b update 0-4096",
       "b update 1024-2048"},
      {"if (a[x]) b[x] = 1;", line, 0, 0, "a read 0-1024, b update 0-1024", "a read 256-512, b update 256-512"},
      {"if (x != n) b[x] = 1;", line, 700, 0, "b update 0-1024", "b overwrite 256-512"},
      {"(a[0] ? a : b)[x + 1] = 1;", line, 0, 0, "a read 0-1, a update 1-1025, b update 1-1025",
       "a read 0-1, a update 257-513, b update 257-513"},
      {"for (int k = 0; k < 4; ++k) { b[4 * x + k] = 1; if (!a[k]) break; }", line, 0, 0, "a read 0-4, b update 0-4096",
       "a read 0-4, b update 1024-2048"},
  });
}

TEST(Footprints, OfStencilsAddOnlyTheHalo) {
  check({
      {"b[x] = a[max(x - 1, 0)] + a[min(x + 1, n - 1)];", line, 1024, 0, "a read 0-1024, b overwrite 0-1024",
       "a read 255-513, b overwrite 256-512"},
      {"uint i = x; b[i] = (i > 0 ? a[i - 1] : 0) + (i + 1 < n ? a[i + 1] : 0);", line, 1024, 0,
       "a read 0-1024, b overwrite 0-1024", "a read 255-513, b overwrite 256-512"},
      {"int i = y * n + x; if (x == 0 || y == 0 || x == n - 1 || y == m - 1) { b[i] = a[i]; return; }"
       "b[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n];",
       plane, 128, 64, "a read 0-8192, b overwrite 0-8192", "a read 1921-4223, b overwrite 2048-4096"},
      {"int sum = 0; for (int j = -2; j <= 2; ++j) for (int i = -2; i <= 2; ++i)"
       "sum += a[clamp(y + j, 0, m - 1) * n + clamp(x + i, 0, n - 1)]; b[y * n + x] = sum;",
       plane, 128, 64, "a read 0-8192, b overwrite 0-8192", "a read 1792-4352, b overwrite 2048-4096"},
      {"local int tile[6][18]; int left = get_group_id(0) * 16 - 1, top = get_group_id(1) * 4 - 1;"
       "for (int j = ly; j < 6; j += 4) for (int i = lx; i < 18; i += 16) { int u = left + i, v = top + j;"
       "tile[j][i] = u >= 0 && u < n && v >= 0 && v < m ? a[v * n + u] : 0; }"
       "barrier(CLK_LOCAL_MEM_FENCE); b[y * n + x] = tile[ly][lx] + tile[ly + 2][lx + 2];",
       plane, 128, 64, "a read 0-8192, b overwrite 0-8192", "a read 1920-4224, b overwrite 2048-4096"},
      {"if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;"
       "int i = (z * n + y) * n + x; b[i] = a[i - 1] + a[i + n] + a[i - n * n] + a[i + n * n];",
       {{8, 8, 8}, {4, 4, 1}},
       8,
       0,
       "a read 9-503, b update 73-439",
       "a read 73-311, b update 137-247"},
  });
}

TEST(Footprints, OfAPeriodicBorderAreItsTwoSides) {
  for (const char* above : {"(y + m - 1) % m", "(y == 0 ? m - 1 : y - 1)", "((y - 1) & (m - 1))"}) {
    Kernel kernel(fmt::format("b[y * n + x] = a[{} * n + x];", above));
    EXPECT_EQ(kernel.run(kernel.launch(plane, 128, 64)->cut({})->piece({0, 4})),
              "a read 0-1920, a read 8064-8192, b overwrite 0-2048")
        << above;
  }
}

TEST(Footprints, FollowLoops) {
  check({
      {"int sum = 0; for (int k = 0; k < m; ++k) sum += a[y * m + k] * a[4096 + k * n + x]; b[y * n + x] = sum;", plane,
       128, 32, "a read 0-2048, a read 4096-8192, b overwrite 0-8192",
       "a read 512-1024, a read 4096-8192, b overwrite 2048-4096"},
      {"local int tile[4][16]; int sum = 0; for (int t = 0; t < (m + 15) / 16; ++t) {"
       "tile[ly][lx] = 16 * t + lx < m ? a[y * m + 16 * t + lx] : 0; barrier(CLK_LOCAL_MEM_FENCE);"
       "sum += tile[ly][15 - lx]; barrier(CLK_LOCAL_MEM_FENCE); } if (x < n) b[y * n + x] = sum;",
       plane, 120, 40, "a read 0-2560, b overwrite 0-7680", "a read 640-1280, b overwrite 1920-3840"},
      {"local int part[64]; part[lx] = a[x]; for (int r = 32; r > 0; r /= 2) { barrier(CLK_LOCAL_MEM_FENCE);"
       "if (lx < r) part[lx] += part[lx + r]; } if (lx == 0) b[get_group_id(0)] = part[0];",
       line, 0, 0, "a read 0-1024, b overwrite 0-16", "a read 256-512, b overwrite 4-8"},
      {"for (int i = x; i < n; i += get_global_size(0)) b[i] = a[i];", line, 2500, 0,
       "a read 0-2500, b overwrite 0-2500",
       "a read 256-512, a read 1280-1536, a read 2304-2500, b update 256-512, b update 1280-1536, b update 2304-2500"},
      {"for (global int* p = b + x * n; p < b + (x + 1) * n; ++p) *p = 0;", line, 3, 0, "b overwrite 0-3072",
       "b overwrite 768-1536"},
      {"int k = n; do b[x * n + --k] += 1; while (k != 0);", line, 3, 0, "b update 0-3072", "b update 768-1536"},
  });
}

TEST(Footprints, WrapAroundAsTheKernelsIntegersDo) {
  check({
      {"b[(uint)x + (uint)n] = 1;",
       {{1024, 1, 1}, {64, 1, 1}, {100, 0, 0}},
       -100,
       0,
       "b overwrite 0-1024",
       "b overwrite 256-512"},
      {"b[(uchar)(x + n)] = 1;", line, 200, 0, "b update 0-256", nullptr},
      {"uint i = x - 100; if (i < n) b[i] = 1;", line, 300, 0, "b overwrite 0-300", "b overwrite 156-300"},
      {"b[x] = 1;",
       {{1024, 1, 1}, {64, 1, 1}, {std::uint64_t{1} << 32, 0, 0}},
       0,
       0,
       "b overwrite 0-1024",
       "b overwrite 256-512"},
  });
}

TEST(Footprints, AreWholeBuffersWhenInDoubt) {
  check({
      {"b[x] = a[a[x]];", line, 0, 0, "a read 0-65536, b overwrite 0-1024", "a read 0-65536, b overwrite 256-512"},
      {"b[a[x]] = 1;", line, 0, 0, "a read 0-1024, b update 0-65536", nullptr},
      {"*(global int*)((ulong)b + 4 * x) = 1;", line, 0, 0, "b update 0-65536", nullptr},
      {"int i = 0; if (n) goto inside; top: ++i; inside: b[x] = i; if (i < m) goto top;", line, 0, 2,
       "b update 0-65536", nullptr},
  });
}

// LLVM turns the choice into one of where in the launch block to load a pointer from.
TEST(Footprints, CoverAnArgumentThatIsChosenOnABranch) {
  const Ref<Program> program = build_watched(R"(
    kernel void k(global int* a, global int* b, global int* x, global int* y, int c) {
      int i = get_global_id(0), v;
      global int* p;
      if (c) { p = a; v = x[i] + 1; } else { p = b; v = y[i] * 3; }
      p[i] = v;
    })");
  const Ref<Handle> handle = Handle::allocate_copy(std::vector<std::byte>(4 * 4096));
  const auto part = [&](std::size_t index) { return runtime::Slice{{*handle, index * 4096}, 4096}; };
  for (const std::int64_t c : {0, 1})
    EXPECT_NO_THROW(run_here(*launch_of(*program, line, {part(0), part(1), part(2), part(3), c})));
}

TEST(Footprints, RuleOutACutWhereGroupsMayWorkTogether) {
  for (const char* statement : {"atomic_inc(b + x);", "((volatile global int*)b)[x] = 1;",
                                "b[x] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE);", "if (n) printf(\"%d\", x);"})
    EXPECT_EQ(slabs_of(*Kernel(statement).launch(line)), 1U) << statement;
  EXPECT_EQ(slabs_of(*Kernel("local int count; atomic_inc(&count); b[x] = count;").launch(line)), 16U);
}

TEST(Footprints, OfArgumentsThatAliasAreJoined) {
  Kernel kernel("b[x] = a[x + n];");
  EXPECT_EQ(kernel.run(kernel.launch(line, 1000, 0, true)), "a overwrite 0-1000, a update 1000-1024, a read 1024-2024");
  EXPECT_EQ(slabs_of(*kernel.launch(line, 1, 0, true)), 1U);
  EXPECT_EQ(slabs_of(*kernel.launch(line, 0, 0, true)), 16U);
}

TEST(Footprints, AreClippedToTheirBuffers) {
  Kernel kernel("if (a[0]) b[x * n - 5] = 1;");
  EXPECT_EQ(kernel.run(kernel.launch(line, 1000)), "a read 0-1, b update 0-65536");
}

TEST(Footprints, AreCutAlongTheDimensionThatKeepsWritesApart) {
  check({{"b[x * m + y] = a[y];", plane, 0, 64, "a read 0-64, b overwrite 0-8192",
          "a read 0-64, b overwrite 2048-4096"}});
}

TEST(FootprintCheck, NamesTheKernelTheArgumentAndTheByte) {
  const Kernel kernel("b[x] = 1;");
  const Ref<Handle> handle = Handle::allocate(64);
  const auto start = reinterpret_cast<std::uintptr_t>(handle->host());
  const std::array bindings{Binding{1, {{*handle, 8}, 56}}};
  const auto expect_fault = [&](Mode claimed, Range touched, bool writes, const char* message) {
    const std::array claims{runtime::Access({{*handle, 16}, 16}, claimed)};
    FootprintCheck check(kernel.info(), bindings, claims);
    check.touch(start + touched.begin, touched.size(), writes);
    EXPECT_THAT([&] { check.conclude(); }, ThrowsMessage<std::runtime_error>(HasSubstr(message)));
  };
  expect_fault(Mode::read, {30, 34}, false, "kernel 'k' read outside its footprint: byte 24 of argument 1 ('b')");
  expect_fault(Mode::read, {16, 20}, true, "wrote outside its footprint: byte 8");
  expect_fault(Mode::overwrite, {20, 24}, false, "read outside its footprint: byte 12");
  expect_fault(Mode::overwrite, {16, 31}, true, "overwrites: byte 23");
}

// An index that runs out of one argument and into another is beyond any footprint.
TEST(FootprintCheck, FailsALaunchWhoseCodeStrays) {
  const Ref<Program> program = build_watched("kernel void k(global int* p, global int* q) { p[10] = *q; }");
  const Ref<Handle> handle = Handle::allocate(64);
  const runtime::WorkPtr work =
      launch_of(*program, {}, {runtime::Slice{{*handle, 0}, 16}, runtime::Slice{{*handle, 32}, 32}});
  EXPECT_THAT([&] { run_here(*work); },
              ThrowsMessage<std::runtime_error>(HasSubstr("wrote outside its footprint: byte 8 of argument 1")));
}

TEST(FootprintCheck, AllowsAComponentThatIsLoadedAndNotUsed) {
  const Ref<Program> program =
      build_watched("kernel void k(global int* p, global int* q) { vstore3((60 / (vload4(0, q) | 1)).xyz, 0, p); }");
  const Ref<Handle> handle = Handle::allocate_copy(std::array<std::byte, 64>{});
  EXPECT_NO_THROW(
      run_here(*launch_of(*program, {}, {runtime::Slice{{*handle, 0}, 16}, runtime::Slice{{*handle, 32}, 32}})));
}

}  // namespace
}  // namespace heddle::commands
