// The PTX that kernels get. Each module is also saved, for the test that has ptxas assemble them.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "compiler/compiler.h"

namespace heddle::compiler {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Empty if the program's first kernel cannot run on a GPU. `i` is the global id.
std::string ptx_of(const std::string& source, const std::string& options = "",
                   PtxVariant variant = PtxVariant::general) {
  static const std::unique_ptr<Compiler> compiler = open_compiler({});
  const Result<Unit> unit = compiler->compile("#define i get_global_id(0)\n" + source, options, {});
  if (unit.outcome != Outcome::success) throw Error(unit.log);
  const Result<std::shared_ptr<Executable>> executable = compiler->load(unit.product, SubGroupSize::warp);
  if (executable.outcome != Outcome::success) throw Error(executable.log);
  const PtxCode* code = executable.product->ptx(KernelId(0), variant);
  if (!code) return "";
  EXPECT_THAT(code->text, HasSubstr(".entry " + code->entry + "("));
  std::filesystem::create_directories(PTX_FOLDER);
  std::ofstream(fmt::format("{}/{:x}.ptx", PTX_FOLDER, std::hash<std::string>()(code->text))) << code->text;
  return code->text;
}

const auto has_no_generic_access = Not(ContainsRegex("\t(ld|st)(\\.v[24])?\\.[bsuf][0-9]"));

TEST(Ptx, AKernelReadsItsBlockFromParametersAndUsesVectorAccesses) {
  EXPECT_THAT(ptx_of("kernel void k(global float4* y, global const float4* x, float a) { y[i] += a * x[i]; }"),
              AllOf(HasSubstr(".target sm_75"), HasSubstr("ld.global.v4"), HasSubstr("st.global.v4"),
                    HasSubstr("fma.rn.f32"), Not(HasSubstr(".local")), has_no_generic_access));
}

TEST(Ptx, LocalMemoryIsOneDynamicSharedArray) {
  EXPECT_THAT(ptx_of(R"(kernel void k(global int* out, local int* given) {
                          local int own[64];
                          size_t l = get_local_id(0);
                          local int *from = own, *to = given;
                          from[l] = out[i];
                          for (size_t step = 1; step < get_local_size(0); step *= 2) {
                            barrier(CLK_LOCAL_MEM_FENCE);
                            to[l] = from[l] + (l >= step ? from[l - step] : 0);
                            local int* swap = from; from = to; to = swap;
                          }
                          out[i] = from[l];
                        })"),
              AllOf(HasSubstr(".extern .shared .align 128"), HasSubstr("ld.shared"), HasSubstr("st.shared"),
                    HasSubstr("bar.sync"), has_no_generic_access));
}

TEST(Ptx, LongCopiesAndFillsDoNotGoAByteAtATime) {
  EXPECT_THAT(ptx_of(R"(typedef struct { float4 v[17]; } S;
                        kernel void k(global S* s, global int* a) {
                          int zeros[99] = {0};
                          zeros[a[0]] = 1;
                          s[i] = s[zeros[a[1]]];
                        })"),
              AllOf(HasSubstr("ld.global.v"), HasSubstr("st.local"), Not(ContainsRegex("(ld|st)\\.[a-z]*\\.b8"))));
}

TEST(Ptx, OnlyMemoryThatCannotChangeIsReadNoncoherently) {
  const auto copy_from = [](const std::string& in, PtxVariant variant = PtxVariant::plain) {
    return ptx_of("kernel void k(global int* out, " + in + " in) { out[i] = in[i + 1]; }", "", variant);
  };
  // The general variant serves launches whose arguments overlap, whatever their qualifiers promise.
  for (const char* in : {"global int* restrict", "constant int*", "global const int*"}) {
    EXPECT_THAT(copy_from(in), HasSubstr("ld.global.nc"));
    EXPECT_THAT(copy_from(in, PtxVariant::general), AllOf(HasSubstr("ld.global"), Not(HasSubstr(".nc"))));
  }
  EXPECT_THAT(copy_from("global volatile int* restrict"), AllOf(HasSubstr("ld.volatile"), Not(HasSubstr(".nc"))));
  EXPECT_THAT(ptx_of("kernel void k(global int* restrict a) { a[i] = a[i + 9]; }", "", PtxVariant::plain),
              Not(HasSubstr(".nc")));
  EXPECT_THAT(ptx_of("kernel void k(global int* a, global int* restrict b, int n) { a[i] = (n ? a : b)[i + 9]; }", "",
                     PtxVariant::plain),
              Not(HasSubstr(".nc")));
}

TEST(Ptx, APlainLaunchHasNoncoherentWideLoadsAndNarrowIds) {
  const std::string source = R"(kernel void k(global float* sums, global float* in) {
                                  sums[i] = 0;
                                  for (int j = 0; j < 4; ++j) sums[i] += in[4 * i + j] / get_global_size(0);
                                })";
  EXPECT_THAT(ptx_of(source, "", PtxVariant::plain),
              AllOf(HasSubstr("ld.global.nc.v4"), Not(ContainsRegex("st.global.*st.global")),
                    Not(ContainsRegex("(mad.lo|cvt.rn.f32).[su]64"))));
  EXPECT_THAT(ptx_of(source), Not(ContainsRegex("ld.global.(nc|v)")));
  EXPECT_THAT(ptx_of("kernel void k(global int* a, global int* b) { b[i] = a[i]; a[i + 9] = b[i + 9]; }", "",
                     PtxVariant::plain),
              Not(HasSubstr(".nc")));
}

TEST(Ptx, LoopsAreUnrolledToKeepAnArrayInRegisters) {
  EXPECT_THAT(ptx_of(R"(kernel void k(global uint* a) {
                          uint w[64];
                          for (int j = 0; j < 64; ++j) w[j] = j < 16 ? a[j] : rotate(w[j - 16], w[j - 2]) * w[j - 7];
                          for (int j = 0; j < 64; ++j) a[i] = a[i + 1] * w[63 - j] + (w[j] >> 3);
                        })"),
              Not(HasSubstr(".local")));
}

TEST(Ptx, GroupFunctionsAreWarpInstructions) {
  const auto with = [](const std::string& statement) {
    return ptx_of("kernel void k(global int* a) { int x = a[i]; " + statement + "; a[i] = x; }", "-cl-std=CL3.0");
  };
  const auto shuffles_alone = AllOf(HasSubstr("shfl.sync"), Not(HasSubstr("vote")), Not(HasSubstr("bar.")));
  EXPECT_THAT(with("x = sub_group_reduce_add(x)"), shuffles_alone);
  EXPECT_THAT(with("if (x) a[i + 9] = 1; x = sub_group_shuffle_xor(x, 1)"), shuffles_alone);
  EXPECT_THAT(with("if (x) x = sub_group_shuffle(x, 1)"), ContainsRegex("vote.sync.ballot.*shfl.sync"));
  EXPECT_THAT(with("x = sub_group_all(x)"), AllOf(HasSubstr("vote.sync"), Not(HasSubstr("shfl"))));
  EXPECT_THAT(with("sub_group_barrier(CLK_GLOBAL_MEM_FENCE)"), HasSubstr("bar.warp.sync"));
  EXPECT_THAT(with("x = work_group_scan_inclusive_min(x)"), ContainsRegex("shfl.sync.*bar.sync"));
}

std::string ptx_of_expression(const std::string& expression, const std::string& options = "") {
  return ptx_of("kernel void k(global float2* a) { float2 x = a[i], y = a[i + 1]; a[i] = " + expression + "; }",
                options);
}

TEST(Ptx, NativeFunctionsAreTheHardwaresInstructions) {
  for (const auto& [call, instruction] :
       std::vector<std::pair<std::string, std::string>>{{"native_sin(x)", "sin.approx"},
                                                        {"native_cos(x)", "cos.approx"},
                                                        {"native_tan(x)", "sin.approx"},
                                                        {"native_exp(x)", "ex2.approx"},
                                                        {"native_exp2(x)", "ex2.approx"},
                                                        {"native_exp10(x)", "ex2.approx"},
                                                        {"native_log(x)", "lg2.approx"},
                                                        {"native_log2(x)", "lg2.approx"},
                                                        {"native_log10(x)", "lg2.approx"},
                                                        {"native_powr(x, y)", "lg2.approx"},
                                                        {"native_sqrt(x)", "sqrt.approx"},
                                                        {"native_rsqrt(x)", "rsqrt.approx"},
                                                        {"native_divide(x, y)", "div.approx"}})
    EXPECT_THAT(ptx_of_expression(call), AllOf(HasSubstr(instruction), Not(HasSubstr("bra")))) << call;
}

TEST(Ptx, DivisionAndSquareRootsAreAsPreciseAsTheOptionsAsk) {
  EXPECT_THAT(ptx_of_expression("sqrt(x)"), HasSubstr("sqrt.approx.f32"));
  EXPECT_THAT(ptx_of_expression("x / y"), HasSubstr("div.full.f32"));
  EXPECT_THAT(ptx_of_expression("x / y", "-cl-fp32-correctly-rounded-divide-sqrt"), HasSubstr("div.rn.f32"));
  EXPECT_THAT(ptx_of_expression("x / y", "-cl-fast-relaxed-math"), HasSubstr("div.approx.f32"));
  EXPECT_THAT(ptx_of_expression("1 / sqrt(x)", "-cl-fp32-correctly-rounded-divide-sqrt"), HasSubstr("sqrt.rn.f32"));
}

TEST(Ptx, ARequiredSizeBecomesLaunchBounds) {
  const std::string source =
      "__attribute__((reqd_work_group_size(8, 4, 2))) kernel void k(global int* a) { a[i] = 1; }";
  EXPECT_THAT(ptx_of(source), HasSubstr(".reqntid 8, 4, 2"));
}

TEST(Ptx, AtomicsAndFencesKeepTheirSpaceScopeAndOrder) {
  EXPECT_THAT(
      ptx_of("kernel void k(global long* a, local int* b) { atom_add(a, (long)atomic_max(b, (int)i)); }"),
      AllOf(ContainsRegex("atom.*shared.max.s32"), ContainsRegex("atom.*global.add.u64"), Not(HasSubstr("fence"))));
  EXPECT_THAT(ptx_of("kernel void k(global int* a) { a[1] = atomic_xchg(a, 1); }"),
              ContainsRegex("fence.acq_rel.gpu.*atom.*exch.*fence.acq_rel.gpu"));
  EXPECT_THAT(ptx_of("kernel void k(local int* a) { a[0] = 1; mem_fence(CLK_LOCAL_MEM_FENCE); a[1] = 1; }"),
              ContainsRegex("fence\\.[a-z_]*\\.cta"));
}

TEST(Ptx, AllKindsOfKernelCompile) {
  for (const char* source : {
           "kernel void k() {}",
           "kernel void k(global int* a) { int t[5] = {3, 1, 4, 1, 5}; t[a[0]]++; a[i] = t[a[1]]; }",
           "typedef struct { int n[50]; } S; kernel void k(global S* a, local S* b) { b[i] = a[i]; a[0] = b[1]; }",
           "kernel void WARP_SZ(global int* param0) { *param0 = 1; }",
           "constant int größe[2] = {1, 2}; kernel void zähle(global int* a) { a[i] = größe[a[0]]; }",
           "typedef struct { char c; long16 v; int n[9]; } S; kernel void k(S s, global S* o) { s.n[i]++; o[i] = s; }",
           R"(constant int t[] = {1, 2, 3};
              constant struct __attribute__((packed)) { char c; constant int* p; } u[] = {{1, t}, {2, t + 1}};
              kernel void k(global int* a) { a[i] = u[a[0]].p[a[1]]; })",
           "kernel void k(global double3* a) { a[i] = pow(sin(a[i]), tgamma(a[i + 1])); }",
           "kernel void k(global float* a) { a[i] = fmod(erfc(a[i]), tan(a[0])) + round(log1p(a[1])); }",
           "kernel void k(global uchar16* a) { a[i] = rotate(add_sat(a[i], a[0]), clz(a[1])) / a[2]; }",
           "kernel void k(global long2* a) { a[i] = mad_sat(a[i], mul_hi(a[0], a[1]), a[2]) % a[3]; }",
           "kernel void k(global half* a) { vstore_half4_rtz(vload_half4(i, a) + 1, i, a); }",
           "kernel void k(global int* a) { int t[99]; for (int j = 0; j < a[0]; j++) t[j] = a[j]; a[i] = t[a[1]]; }",
           R"(kernel void k(global float3* a) { printf("%s %v3hlf %lu\n", "at", a[i], i); })",
           R"(kernel void k(global int* a, local int* b) {
                event_t e = async_work_group_copy(b, a, 99, 0);
                wait_group_events(1, &e);
                a[i] = b[get_local_id(1) + get_group_id(2) + get_num_groups(a[0])];
              })",
       })
    EXPECT_THAT(ptx_of(source), Not(IsEmpty())) << source;
}

TEST(Ptx, WhatAGpuCannotDoGivesNoCode) {
  for (const char* source : {
           "kernel void k(global int* a) { int t[99999]; for (int j = 0; j < a[0]; j++) t[j] = j; a[i] = t[a[1]]; }",
           "typedef struct { int n[1024]; } S; kernel void k(S s, global int* a) { a[i] = s.n[i]; }",
           "__attribute__((reqd_work_group_size(1, 1, 128))) kernel void k(global int* a) { a[i] = 1; }",
           "kernel void k(global float* a) { a[i] = __builtin_sinf(a[i]); }",
           "kernel void k(global float* a) { a[i] = __builtin_fmodf(a[i], a[0]); }",
           "kernel void k(global float* a, global _BitInt(128)* b) { a[i] = b[i]; }",
       })
    EXPECT_THAT(ptx_of(source), IsEmpty()) << source;
}

}  // namespace
}  // namespace heddle::compiler
