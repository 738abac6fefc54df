// Input past a limit of docs/limits.md is refused with its cause, and the context goes on.
#include "robustness/testing.h"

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

TEST_F(Limits, DeepSourceDoesNotOverflowTheStack) {
  const std::string start = "kernel void k(global int* v) { int a = *v; ";
  EXPECT_THAT(refusal(start + "*v = a" + times(200'000, "+a") + ";}"),
              HasSubstr("an expression has over 250000 tokens"));
  EXPECT_THAT(refusal(start + "*v = " + times(240'000, "~") + "a;}"), HasSubstr("nested too deeply"));
  EXPECT_EQ(launch_status("constant int t[] = {" + times(130'000, "1,") + "};" + start + "*v = t[a];}"), CL_COMPLETE);
}

TEST_F(Limits, VariablesHaveASize) {
  EXPECT_THAT(refusal("global char huge[1L << 40]; kernel void k() { huge[1] = 1; }"),
              HasSubstr("'huge' has more than 256 MiB"));
  EXPECT_THAT(refusal("kernel void k(global int* v) { char a[1 << 28], b[9]; *v = a[*v] + b[*v]; }"),
              HasSubstr("more than 256 MiB of private variables"));
  EXPECT_EQ(launch_status("kernel void k(global int* v) { int a[1 << 20]; a[*v] = 1; barrier(1); *v = a[*v]; }",
                          Range({512}, {512})),
            CL_OUT_OF_RESOURCES);
  EXPECT_EQ(launch_status("kernel void k(global int* v) { local int a[12289]; a[*v] = 1; }"), CL_OUT_OF_RESOURCES);
}

TEST_F(Limits, CallsThatDoubleAtEachLevelAreStopped) {
  EXPECT_THAT(refusal("void f0(global int* v) { v[get_global_id(0)] += 1; }" +
                      levels(40, "void f{0}(global int* v) {{ f{1}(v); f{1}(v); }}") +
                      "kernel void k(global int* v) { f40(v); }"),
              HasSubstr("over 2000000 instructions"));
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
