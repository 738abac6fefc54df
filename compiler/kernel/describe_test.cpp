#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

// "r", "w", "rw" or "-" for each argument.
std::string accesses(std::string_view source) {
  std::vector<std::string> modes;
  const std::shared_ptr<Executable> program = build(source);
  const std::span<const KernelInfo> kernels = program->kernels();
  for (const ArgumentInfo& argument : kernels.front().arguments)
    modes.emplace_back(argument.reads ? (argument.writes ? "rw" : "r") : (argument.writes ? "w" : "-"));
  return fmt::format("{}", fmt::join(modes, " "));
}

auto fails_with(const char* text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

TEST(MemberPointers, AreArgumentsOfTheirOwnUnlessOneGoesOutOfSight) {
  const auto members = [](std::string_view statement) {
    const auto program = build(fmt::format(R"(typedef struct {{ global int* to; int steps[4]; global int* from[2]; }} S;
                                              int first(const S* s) {{ return *s->from[0]; }}
                                              kernel void k(S s, int n, global S* out) {{ {} }})",
                                           statement),
                               {}, "-cl-std=CL3.0");
    const KernelInfo& kernel = program->kernels().front();
    std::string text = kernel.follows_addresses ? "follows" : "";
    for (const ArgumentInfo& member : std::span(kernel.arguments).subspan(3))
      text += fmt::format("{}{}{} ", member.offset - kernel.arguments[0].offset, member.reads ? "r" : "",
                          member.writes ? "w" : "");
    return text;
  };
  EXPECT_EQ(members("*s.to = 1;"), "0w ");
  EXPECT_EQ(members("*s.from[1] += s.steps[n];"), "32rw ");
  EXPECT_EQ(members("S own = s; ++own.steps[n]; out->steps[0] = first(&own) + own.steps[1];"), "24r ");
  EXPECT_EQ(members("**(global int**)(ulong*)&s = 1;"), "0w ");
  EXPECT_EQ(members("*(global int*)*(ulong*)&s = 1;"), "0w ");
  EXPECT_EQ(members("*s.from[n] = 1;"), "follows");
  EXPECT_EQ(members("*out = s;"), "follows");
  EXPECT_EQ(members("S own = s; if (n) own.to = (global int*)out; *own.to = own.steps[n];"), "follows");
  EXPECT_EQ(members("S own; for (int i = 0; i < n; ++i) ((char*)&own)[i] = ((char*)&s)[i]; *own.to = 1;"), "follows");
}

TEST(LaneDimension, IsTheOneAlongWhichAccessesLieSideBySide) {
  const auto dimension = [](std::string_view statement) {
    return build(fmt::format(R"(int at(int row, int column, int n) {{ return mad24(row, n, column); }}
                                kernel void k(global int* a, global int* b, int n) {{
                                  const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
                                  {}
                                }})",
                             statement))
        ->kernels()
        .front()
        .lane_dimension;
  };
  EXPECT_EQ(dimension("a[at(y, x, n)] = b[at(z, x, n)];"), 0);
  EXPECT_EQ(dimension("a[at(x, y, n)] = b[at(z, y, n)];"), 1);
  EXPECT_EQ(dimension("a[(x * n + y) * n + z] = 1;"), 2);
  EXPECT_EQ(dimension("a[at(x, y, n)] = b[at(y, x, n) + z * n];"), 0);
}

TEST(Addresses, CountOnlyWhereTheyPassThroughGlobalMemory) {
  const auto uses = [](std::string_view statement) {
    const auto program = build(fmt::format(R"(typedef struct {{ global int* p; int n; }} Span;
                                              int first(const Span* span) {{ return *span->p; }}
                                              void put(ulong* to, ulong value) {{ *to = value; }}
                                              kernel void k(global int* p, global ulong* t, global Span* s, ulong n) {{
                                                {}
                                              }})",
                                           statement),
                               {}, "-cl-std=CL3.0");
    const KernelInfo& kernel = program->kernels().front();
    return std::string(kernel.stores_addresses ? "stores" : "") + (kernel.follows_addresses ? "follows" : "");
  };
  EXPECT_EQ(uses("put(t, (ulong)p + 4);"), "stores");
  EXPECT_EQ(uses("Span own = {p, 1}; *s = own;"), "stores");
  EXPECT_EQ(uses("*p = *(global int*)n;"), "follows");
  EXPECT_EQ(uses("*p = first(s);"), "follows");
  EXPECT_EQ(uses("Span own = *s; *p = first(&own);"), "follows");
  EXPECT_EQ(uses("Span own = {p, 1}; *t = first(&own);"), "");
  EXPECT_EQ(uses("t[0] = (ulong)p % 16; t[1] = (ulong)p & 63; t[2] = (p + n) - (p + *t);"), "");
  EXPECT_EQ(uses("*(global int*)(((ulong)p + n) & ~3UL) = 1;"), "");
}

TEST(Accesses, ComeFromTheCodeAndNotFromConst) {
  EXPECT_EQ(accesses(R"(kernel void k(global int* a, global const int* b, global int* c, global int* unused) {
                          *(global int*)b = a[1];
                          c[0] += 1;
                        })"),
            "r w rw -");
}

TEST(Accesses, AreFollowedThroughCallsAndBuiltIns) {
  EXPECT_EQ(accesses(R"(void copy(global float* to, global float* from) { vstore4(vload4(0, from), 0, to); }
                        kernel void k(global float* a, global float* b, global int* c, global float* d) {
                          copy(a + 1, b);
                          atomic_inc(c);
                          a[0] = fract(1.5f, d);
                        })"),
            "w r rw w");
}

TEST(Accesses, ReachEveryPointerThatAVariableMayHold) {
  EXPECT_EQ(accesses("kernel void k(global int* a, global int* b, global int* c) { *(*c ? a : b) = 1; }"), "w w r");
}

TEST(Accesses, OfAPointerThatEscapesAreReadsAndWrites) {
  EXPECT_EQ(accesses(R"(kernel void k(global int* a, global int* b, global ulong* out) {
                          global int* choices[2] = {a, a + 1};
                          out[0] = *choices[get_global_id(0)];
                          out[1] = (ulong)b;
                        })"),
            "rw rw w");
}

TEST(Kernels, SeeGroupsOnlyThroughIdsSizesBarriersOrLocalMemory) {
  const auto program = build(R"(kernel void a(global int* p) { p[get_global_id(0)] = get_global_size(0); }
                                kernel void b(global int* p) { p[get_group_id(0)] = 1; }
                                kernel void c(local int* p) { *p = 1; })");
  EXPECT_FALSE(program->kernels()[0].sees_groups);
  EXPECT_TRUE(program->kernels()[1].sees_groups);
  EXPECT_TRUE(program->kernels()[2].sees_groups);
}

TEST(Kernels, ThatCannotRunFailTheBuildWithTheCause) {
  EXPECT_THAT([] { build("int f(int); kernel void k(global int* p) { *p = f(1); }"); },
              fails_with("undefined reference to 'f'"));
  EXPECT_THAT([] { build("int f(int n) { return n ? f(n - 1) : 0; } kernel void k(global int* p) { *p = f(*p); }"); },
              fails_with("'f' is recursive"));
  EXPECT_THAT([] { build(R"(kernel void k(int x) { __asm__ volatile("s_nop %0" : : "v"(x)); })"); },
              fails_with("no constraint of PTX"));
  EXPECT_THAT([] { build(R"(kernel void k(long x) { __asm__ volatile("" : "+r"(x)); })"); },
              fails_with("no constraint of PTX"));
  EXPECT_THAT([] { build("kernel void k() { int huge[1L << 58]; }"); }, fails_with("more than 256 MiB"));
  EXPECT_THAT([] { build("kernel void k() {\n event_t e[2] = {0, 0}; }"); }, fails_with("<source>:2:17: error"));
}

TEST(Kernels, MayUseTheNamesOfHeddleAndOfTheCLibrary) {
  Words out(1);
  run(*build(R"(constant uint work_item[] = {1, 2};
                uint heddle_entry(uint x) { return work_item[x]; }
                float sqrtf(float x) { return x; }
                kernel void launch(global uint* out) { *out = heddle_entry(*out + 1) + sqrtf(*out + 4); })"),
      {}, {&out});
  EXPECT_EQ(out[0], 6U);
}

TEST(Kernels, WithAVeryLongExpressionDoNotOverflowTheStack) {
  std::string sum = "x";
  for (int i = 0; i < 50'000; ++i) sum += "+x";
  Words out{2};
  run(*build("kernel void k(global uint* out) { const uint x = 3; *out = " + sum + "; }"), {}, {&out});
  EXPECT_EQ(out[0], 150'003U);
}

TEST(Options, ThatAreMalformedAreNamed) {
  EXPECT_THAT([] { build("", {}, "-cl-quick"); }, fails_with("unknown build option '-cl-quick'"));
  EXPECT_THAT([] { build("", {}, "-cl-std=CL9"); }, fails_with("valid: CL1.0"));
  EXPECT_THAT([] { build("", {}, "-I \"open"); }, fails_with("not closed"));
  EXPECT_THAT([] { build("", {}, "-w -D"); }, fails_with("'-D' needs a value"));
}

TEST(Options, KeepCharacterConstantsAndQuotedSpaces) {
  Words out(1);
  run(*build("kernel void k(global uint* out) { *out = A + B + sizeof(S); }", {},
             "-DA='a'\r\n-D B=\"1 + 2\" -DS=\\\"ab\\\""),
      {}, {&out});
  EXPECT_EQ(out[0], 'a' + 3U + 3U);
}

}  // namespace
}  // namespace heddle::compiler
