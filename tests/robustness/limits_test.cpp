// Input past a limit on builds or launches is refused with its cause, and the context goes on.
#include <sys/resource.h>

#include <thread>

#include "tests/robustness/faults.h"
#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string times(std::size_t count, std::string_view text) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

// Level n is `pattern`, with n for {0} and n - 1 for {1}.
std::string levels(int count, const char* pattern) {
  std::string all;
  for (int n = 1; n <= count; ++n) all += fmt::format(fmt::runtime(pattern), n, n - 1);
  return all;
}

class Limits : public Fixture {
 protected:
  std::string refusal(const std::string& source) const {
    const Program program = from_source(source);
    EXPECT_EQ(clBuildProgram(program, 0, nullptr, "-cl-std=CL3.0", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
    return build_log(program);
  }

  // Code is made at the first launch, in the call or after it.
  cl_int launch_status(const std::string& source, const Range& range = {1}) const {
    const Kernel k = kernel(source);
    set_arguments(k, out);
    Event event;
    if (const cl_int status = try_launch(queue, k, range, {}, event.out())) return status;
    const cl_int finished = clFinish(queue);
    EXPECT_EQ(finished, status_of(event));
    return finished;
  }

  void TearDown() override {
    run(kernel("kernel void k(global int* v) { *v = 5; }"), {1}, out);
    EXPECT_THAT(read<cl_int>(out), ElementsAre(5));
  }

  Memory out = zeros<cl_int>(1);
};

TEST_F(Limits, SourceAndHeadersHaveASize) {
  EXPECT_THAT(refusal(std::string((32 << 20) + 1, ' ')), HasSubstr("the limit is 33554432"));
  EXPECT_THAT(refusal("#include \"/dev/zero\""), HasSubstr("cannot open file '/dev/zero'"));
}

TEST_F(Limits, MacrosThatDoubleAtEachLevelAreStopped) {
  EXPECT_THAT(refusal("#define TWICE(x) x x\n" + times(50, "TWICE(") + ";" + times(50, ")")),
              HasSubstr("steps to preprocess"));
}

TEST_F(Limits, MacrosThatDoubleATokenAreStopped) {
  for (const char* macros : {"#define B(x) #x\n#define A(x) B(x x)\n", "#define B(x) x##x\n#define A(x) B(x)\n"})
    EXPECT_THAT(refusal(macros + times(40, "A(") + "a" + times(40, ")")), HasSubstr("too large with # or ##"));
}

TEST_F(Limits, AHeaderThatIncludesItselfIsStopped) {
  const Program header = from_source("#if __INCLUDE_LEVEL__ < 50\n#include \"h\"\n#include \"h\"\n#endif");
  const Program program = from_source("#include \"h\"");
  const char* name = "h";
  EXPECT_EQ(clCompileProgram(program, 0, nullptr, "", 1, header.list(), &name, nullptr, nullptr),
            CL_COMPILE_PROGRAM_FAILURE);
  EXPECT_THAT(build_log(program), testing::AnyOf(HasSubstr("steps to preprocess"), HasSubstr("takes too long")));
}

TEST_F(Limits, DesignatorsHaveAReach) {
  for (const char* source :
       {"constant int t[] = {[1000000000] = 1};", "kernel void k() { int t[] = {[1 ... 1000000000] = 1}; }",
        "constant char t[900][900][900] = {[0 ... 899] = {[0 ... 899] = {[0 ... 899] = 1}}};",
        "constant char t[900][900][900] = {[0 ... 899][0 ... 899][0 ... 899] = 1};",
        "struct s { int a[1 << 30]; }; constant int n = sizeof((struct s){.a[1 << 29] = 1});"})
    EXPECT_THAT(refusal(source), testing::ContainsRegex("<source>:1:[0-9]+: error: an initialiser is too large"));
  run(kernel("constant int t[] = {[0 ... 9] = 2, [50000] = 7}; kernel void k(global int* v) { *v = t[9] * t[50000]; }"),
      {1}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(14));
}

TEST_F(Limits, TypesHaveASize) {
  EXPECT_THAT(
      refusal("struct s0 {};" + levels(60, "struct s{0} {{ struct s{1} a, b; }};") + "kernel void k(struct s60 s) {}"),
      HasSubstr("a struct is too large"));
  EXPECT_THAT(
      refusal("typedef int V __attribute__((vector_size(1 << 16))); kernel void k(global V* v) { *v += v[1]; }"),
      HasSubstr("a vector of 16384 components"));
  EXPECT_THAT(refusal("struct s { int a[1 << 30]; }; kernel void k(struct s s) {}"),
              HasSubstr("the arguments of kernel 'k' are too large"));
}

TEST_F(Limits, ShortSourceCannotMakeMuchData) {
  EXPECT_THAT(refusal(levels(9, "global int t{0}[1 << 20] = {{1}};")), HasSubstr("initialised variables"));
  EXPECT_THAT(refusal(levels(9, "global int t{0}[1 << 25];")), HasSubstr("all variables at program scope"));
}

TEST_F(Limits, ShortSourceCannotMakeMuchCode) {
  if (!can_fail_allocations) GTEST_SKIP() << "under a sanitizer Clang may run out of time first";
  EXPECT_THAT(refusal("kernel void k(global int* v) { int t[] = {[0 ... 120000] = v[1]}; *v = t[*v]; }"),
              HasSubstr("make the program too large"));
}

TEST_F(Limits, ACompilationHasABudgetOfMemoryAndGivesItBack) {
  const auto program = [] {
    const Session session;
    // The first asks at once, and the others a row at a time.
    const char* rows = "constant int t[2000][4000000] = {[0 ... 1999][3999999] = 1};";
    for (const char* source : {"constant char t[1L << 36] = \"x\";", rows, rows, rows}) {
      const Program greedy = session.from_source(source);
      EXPECT_EQ(clBuildProgram(greedy, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
      EXPECT_THAT(build_log(greedy), HasSubstr("too much memory to compile"));
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    // A sanitizer holds on to what is freed.
    if (can_fail_allocations) EXPECT_LT(usage.ru_maxrss, 1 << 20) << "KiB";
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

// Each list is within the limits, and takes time but little memory.
TEST_F(Limits, ACompilationHasABudgetOfTime) {
  EXPECT_THAT(refusal("#define M0 sizeof((int[]){" + times(50, "[0 ... 9999] = 1,") + "});\n" +
                      levels(20, "#define M{0} M{1} M{1}\n") + "void f() { M20 }"),
              HasSubstr("takes too long to compile"));
}

TEST_F(Limits, TheLogHasRoomForAnErrorAfterEndlessWarnings) {
  const std::string log =
      refusal("#define M0 1;\n" + levels(14, "#define M{0} M{1} M{1}\n") + "void f() { M14 oops; }");
  EXPECT_LT(log.size(), 2U << 20);
  EXPECT_THAT(log, HasSubstr("oops"));
}

TEST_F(Limits, RequestsToUnrollTooFarAreNotFollowed) {
  const auto total = [&](const std::string& loops) {
    const Memory sum = zeros<cl_int>(1);
    run(kernel("kernel void k(volatile global int* v) {" + loops + "*v += 1; }"), {1}, sum);
    return read<cl_int>(sum).front();
  };
  EXPECT_EQ(total("_Pragma(\"unroll 5000000\") for (int i = 0; i < 5000000; ++i)"), 5'000'000);
  EXPECT_EQ(total("_Pragma(\"unroll 5000000\") while (*v < 3)"), 3);
  EXPECT_EQ(total("_Pragma(\"clang loop unroll(full)\") for (int i = 0; i < 900000; ++i)"), 900'000);
  EXPECT_EQ(total(times(3, "__attribute__((opencl_unroll_hint(200))) for (int i = 0; i < 200; ++i)")), 8'000'000);
}

TEST_F(Limits, ThreadsBuildAndRunInLittleAddressSpace) {
  if (!can_fail_allocations) GTEST_SKIP() << "a sanitizer takes terabytes of address space";
  const auto program = [] {
    const Session session;
    const rlim_t in_use = std::stoul(contents("/proc/self/statm")) * static_cast<rlim_t>(getpagesize());
    const rlimit limit{in_use + (700 << 20), RLIM_INFINITY};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    std::vector<std::jthread> threads(4);
    for (int i = 0; std::jthread& thread : threads)
      thread = std::jthread([&, n = ++i] {
        const Memory value = session.zeros<cl_int>(1);
        session.run(session.kernel(fmt::format("kernel void k(global int* v) {{ *v = {}; }}", n)), {1}, value);
        EXPECT_THAT(session.read<cl_int>(value), ElementsAre(n));
      });
    threads.clear();
    const Program deep = session.from_source("int f(int a) { return a" + times(120'000, "+a") + "; }");
    EXPECT_EQ(clBuildProgram(deep, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
    EXPECT_THAT(build_log(deep), HasSubstr("the process's memory limit"));
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

TEST_F(Limits, DeepSourceDoesNotOverflowTheStack) {
  const std::string start = "kernel void k(global int* v) { int a = *v; ";
  EXPECT_THAT(refusal(start + "*v = a" + times(200'000, "+a") + ";}"),
              HasSubstr("an expression has over 250000 tokens"));
  EXPECT_THAT(refusal(start + "*v = " + times(240'000, "~") + "a;}"), HasSubstr("nested too deeply"));
  EXPECT_EQ(launch_status("constant int t[] = {" + times(130'000, "1,") + "};" + start + "*v = t[a];}"), CL_COMPLETE);
}

TEST_F(Limits, VariablesHaveASize) {
  EXPECT_THAT(refusal("global char huge[1L << 40]; kernel void k() { huge[1] = 1; }"),
              HasSubstr("'huge' is too large"));
  EXPECT_THAT(refusal("global char big[300 << 20]; kernel void k() { big[1] = 1; }"),
              HasSubstr("'big' has more than 256 MiB"));
  EXPECT_THAT(refusal("kernel void k(global int* v) { char a[1 << 28], b[9]; *v = a[*v] + b[*v]; }"),
              HasSubstr("more than 256 MiB of private variables"));
  EXPECT_EQ(launch_status("kernel void k(global int* v) { int a[1 << 20]; a[*v] = 1; barrier(1); *v = a[*v]; }",
                          Range({512}, {512})),
            CL_OUT_OF_RESOURCES);
  EXPECT_EQ(launch_status("kernel void k(global int* v) { local int a[65537]; a[*v] = 1; }"), CL_OUT_OF_RESOURCES);
}

TEST_F(Limits, CallsThatDoubleAtEachLevelAreStopped) {
  EXPECT_THAT(refusal("void f0(global int* v) { v[get_global_id(0)] += 1; }" +
                      levels(40, "void f{0}(global int* v) {{ f{1}(v); f{1}(v); }}") +
                      "kernel void k(global int* v) { f40(v); }"),
              HasSubstr("over 400000 instructions"));
}

// Each of these would end a process that left LLVM to itself.
TEST_F(Limits, AFatalErrorInLlvmFailsTheBuildOrTheLaunch) {
  EXPECT_THAT(
      refusal(R"(float f(float) __asm__("llvm.nvvm.sin.approx.f"); kernel void k(global float* v) { *v = f(*v); })"),
      HasSubstr("not a function that every device has"));
  EXPECT_EQ(
      launch_status(
          R"(int f(int) __asm__("llvm.start.loop.iterations.i32"); kernel void k(global int* v) { *v = f(*v); })"),
      CL_OUT_OF_RESOURCES);
}

}  // namespace
}  // namespace heddle::robustness
