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
  const Result<std::shared_ptr<Executable>> executable = compiler->load(unit.product);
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

TEST(Ptx, HalvesUseTheirOwnInstructionsAndKeepTheirDenormals) {
  EXPECT_THAT(ptx_of(R"(#pragma OPENCL EXTENSION cl_khr_fp16 : enable
                        kernel void k(global half2* y, global half* x, half a) { y[i] += a * y[i], x[i] -= a; })",
                     "-cl-denorms-are-zero"),
              AllOf(HasSubstr("fma.rn.f16x2"), HasSubstr("sub.rn.f16"), Not(HasSubstr("f32"))));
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

TEST(Ptx, AccessesThatUnrollingRemovesDoNotCountAgainstIt) {
  EXPECT_THAT(ptx_of(R"(kernel void k(global uint* a) {
                          uint w[64], s[14] = {0};
                          for (int j = 0; j < 64; ++j) w[j] = j < 2 ? a[j] : w[j - 1] * w[j - 2];
                          for (int j = 0; j < 64; ++j) {
                            uint t = s[13] * w[63 - j] + s[3] + 1;
                            for (int m = 13; m > 0; --m) s[m] = s[m - 1];
                            s[0] = t;
                          }
                          a[i] = s[0];
                        })"),
              Not(HasSubstr(".local")));
}

TEST(Ptx, GroupFunctionsAreWarpInstructions) {
  const auto with = [](const std::string& statement) {
    return ptx_of("kernel void k(global int* a) { int x = a[i]; " + statement + "; a[i] = x; }", "-cl-std=CL3.0");
  };
  const auto shuffles_alone = AllOf(HasSubstr("shfl.sync"), Not(HasSubstr("vote")), Not(HasSubstr("bar.")));
  EXPECT_THAT(with("x = sub_group_scan_inclusive_add(x)"), shuffles_alone);
  EXPECT_THAT(with("if (x) a[i + 9] = 1; x = sub_group_shuffle_xor(x, 1)"), shuffles_alone);
  EXPECT_THAT(with("if (x) x = sub_group_shuffle(x, 1)"), ContainsRegex("vote.sync.ballot.*shfl.sync"));
  EXPECT_THAT(with("x = sub_group_all(x)"), AllOf(HasSubstr("vote.sync"), Not(HasSubstr("shfl"))));
  EXPECT_THAT(with("sub_group_barrier(CLK_GLOBAL_MEM_FENCE)"), HasSubstr("bar.warp.sync"));
  EXPECT_THAT(with("x = work_group_scan_inclusive_min(x)"), ContainsRegex("shfl.sync.*bar.sync"));
}

TEST(Ptx, AWarpMeetsBetweenAccessesOnlyIfItsKernelReliesOnLockStep) {
  const auto with = [](const std::string& between) {
    return ptx_of("kernel void k(global int* a) { local int s[64]; int t = get_local_id(0); if (a[i]) s[t] = a[i]; " +
                  between + "; if (t < 8) a[i] = s[t + 1]; }");
  };
  EXPECT_THAT(with(""), ContainsRegex("st.shared.*bar.warp.sync.*ld.shared"));
  EXPECT_THAT(with("barrier(CLK_LOCAL_MEM_FENCE)"), Not(HasSubstr(".warp")));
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

TEST(Ptx, DivisionAndSquareRootsAreCorrectlyRoundedUnlessRelaxed) {
  EXPECT_THAT(ptx_of_expression("sqrt(x)"), HasSubstr("sqrt.rn.f32"));
  EXPECT_THAT(ptx_of_expression("x / y"), HasSubstr("div.rn.f32"));
  EXPECT_THAT(ptx_of_expression("1 / sqrt(x)"), HasSubstr("sqrt.rn.f32"));
  EXPECT_THAT(ptx_of_expression("rsqrt(x)"), HasSubstr("rsqrt.approx.f32"));
  EXPECT_THAT(ptx_of_expression("x / y", "-cl-fast-relaxed-math"), HasSubstr("div.approx.ftz.f32"));
  EXPECT_THAT(ptx_of_expression("sqrt(x)", "-cl-fast-relaxed-math"), HasSubstr("sqrt.approx.ftz.f32"));
}

TEST(Ptx, MathsFunctionsHaveNoExactDivisionAndRelaxedOnesNoPolynomial) {
  for (const char* call : {"exp(x)", "sin(x)", "tan(x)", "pow(x, y)"}) {
    EXPECT_THAT(ptx_of_expression(call), AllOf(HasSubstr("fma"), Not(ContainsRegex("(div|rcp|sqrt).rn")))) << call;
    EXPECT_THAT(ptx_of_expression(call, "-cl-fast-relaxed-math"), Not(HasSubstr("fma"))) << call;
  }
  for (const char* call : {"tanh(x)", "fmod(x, y)", "half_sin(x)", "convert_float2(log(rsqrt(convert_double2(x))))"})
    EXPECT_THAT(ptx_of_expression(call), Not(ContainsRegex("(div|rcp|sqrt).rn|call"))) << call;
}

TEST(Ptx, ATestOfAFloatsClassIsTwoComparisons) {
  EXPECT_THAT(ptx_of("kernel void k(global float* a) { float x = a[0]; a[i] = x < 0 && x > -INFINITY; }"),
              AllOf(ContainsRegex("setp.ge.f32[^;]*0fFF7FFFFF"), ContainsRegex("setp.le.f32[^;]*0f80000001")));
}

TEST(Ptx, StatementsAreFusedOnlyWithMadEnable) {
  const std::string source = "kernel void k(global float* v) { float t = v[0] * v[1]; t += v[2]; v[i] = t; }";
  EXPECT_THAT(ptx_of(source), AllOf(HasSubstr("mul.rn.f32"), HasSubstr("add.rn.f32")));
  EXPECT_THAT(ptx_of(source, "-cl-mad-enable"), HasSubstr("fma.rn.f32"));
}

TEST(Ptx, DenormalsAreFlushedOnlyIfAnOptionAllowsIt) {
  EXPECT_THAT(ptx_of_expression("x / y + native_sqrt(x)"), Not(HasSubstr(".ftz")));
  EXPECT_THAT(ptx_of_expression("x / y + native_sqrt(x)", "-cl-denorms-are-zero"),
              AllOf(HasSubstr("div.rn.ftz.f32"), HasSubstr("add.rn.ftz.f32"), HasSubstr("sqrt.approx.ftz.f32")));
}

TEST(Ptx, AStructArgumentIsCopiedOnlyIfItIsChanged) {
  const auto with = [](const std::string& statements) {
    return ptx_of("typedef struct { int n[32]; } S; kernel void k(global int* a, S s) { " + statements + "; }");
  };
  EXPECT_THAT(with("a[i] = s.n[a[0]] + s.n[i]"), Not(HasSubstr(".local")));
  EXPECT_THAT(with("s.n[i] = 1; a[i] = s.n[a[0]]"), HasSubstr(".local"));
}

TEST(Ptx, AShortLoopIsUnrolledAndStepsByWideProducts) {
  const auto with = [](const std::string& term) {
    return ptx_of(
        "kernel void k(global float4* a, global float4* b, int n) { float4 s = 0; int c = i;"
        "for (int j = 0; j < n; ++j) s += " +
            term + "; a[i] = s; }",
        "", PtxVariant::plain);
  };
  EXPECT_THAT(with("b[j] * rsqrt(dot(b[j] - c, b[j]) + 1)"), ContainsRegex("(rsqrt.approx.*){5}"));
  EXPECT_THAT(with("b[j * n + c]"), Not(HasSubstr("shl.b64")));
}

// Keeps `count` numbers alive at once.
std::string kernel_with_live_values(int count) {
  return fmt::format(R"(kernel void k(global float* a, int n) {{
                          float s[{0}] = {{0}};
                          for (int t = 0; t < n; ++t)
                            for (int j = 0; j < {0}; ++j) s[j] = s[j] * s[(j + 1) % {0}] + a[t];
                          for (int j = 0; j < {0}; ++j) a[i * {0} + j] = s[j];
                        }})",
                     count);
}

TEST(Ptx, AKernelFitsAnyGroupAndItsPlainModuleKeepsTheRegistersThatItNeeds) {
  EXPECT_THAT(ptx_of(kernel_with_live_values(120)), HasSubstr(".maxntid 1024"));
  for (const auto& [count, bound] : {std::pair{8, ".maxntid 1024"}, {70, ".maxntid 512"}, {120, ".maxntid 256"}})
    EXPECT_THAT(ptx_of(kernel_with_live_values(count), "", PtxVariant::plain), HasSubstr(bound));
}

TEST(Ptx, AGroupThatIsTooLargeForThePlainModuleDoesNotSuitIt) {
  const std::unique_ptr<Compiler> compiler = open_compiler({});
  const auto program =
      compiler->load(compiler->compile("#define i 0\n" + kernel_with_live_values(120), "", {}).product).product;
  std::vector<std::byte> block(program->kernels()[0].block_bytes);
  for (const std::uint64_t rows : {16U, 17U}) {
    const LaunchHeader header{.global_size = {16, rows, 1}, .local_size = {16, rows, 1}};
    std::memcpy(block.data(), &header, sizeof header);
    EXPECT_EQ(program->suits_plain_ptx(KernelId(0), block), rows == 16);
  }
}

TEST(Ptx, ALimitOnRegistersIsHonoured) {
  const std::string source = kernel_with_live_values(120);
  EXPECT_THAT(ptx_of(source, "-cl-nv-maxrregcount=40"), HasSubstr(".maxnreg 40"));
  EXPECT_THAT(ptx_of(source, "-cl-nv-maxrregcount 96", PtxVariant::plain),
              AllOf(HasSubstr(".maxnreg 96"), HasSubstr(".maxntid 512")));
  EXPECT_THAT(ptx_of(source, "-cl-nv-maxrregcount=96 -cl-nv-any-other"), Not(HasSubstr(".maxnreg")));  // It has 64.
  EXPECT_THROW(ptx_of(source, "-cl-nv-maxrregcount=many"), Error);
}

TEST(Ptx, ARequiredSizeBecomesLaunchBounds) {
  const std::string source =
      "__attribute__((reqd_work_group_size(8, 4, 2))) kernel void k(global int* a) { a[i] = 1; }";
  EXPECT_THAT(ptx_of(source), HasSubstr(".reqntid 8, 4, 2"));
}

TEST(Ptx, TheAtomicsOfOpenClOneAreRelaxedAndLocalOnesStayInTheBlock) {
  const auto with = [](const std::string& call) {
    return ptx_of("kernel void k(global int* a, local int* b) { a[i] = " + call + "; }");
  };
  for (const auto& [call, atom] : {std::pair{"atomic_max(b, 5)", "atom.relaxed.cta.shared.max.s32"},
                                   {"atom_sub((global long*)a, 5)", "atom.relaxed.gpu.global.add.u64"},
                                   {"atomic_xchg(a, 5)", "atom.relaxed.gpu.global.exch"},
                                   {"atomic_cmpxchg(a, 4, 5)", "atom.relaxed.gpu.global.cas"},
                                   {"atomic_cmpxchg(b, 4, 5)", "atom.relaxed.cta.shared.cas"}})
    EXPECT_THAT(with(call), AllOf(HasSubstr(atom), Not(HasSubstr("fence"))));
  EXPECT_THAT(with("(mem_fence(CLK_LOCAL_MEM_FENCE), 1)"), HasSubstr("fence.acq_rel.cta"));
}

TEST(Ptx, TheAtomicsOfOpenClTwoHaveTheOrderAndScopeThatAreNamed) {
  const auto with = [](const std::string& call) {
    return ptx_of(
        "#define AS(order, scope) memory_order_##order, memory_scope_##scope\n"
        "kernel void k(global atomic_int* a, global int* b, global atomic_float* f) { " +
            call + "; }",
        "-cl-std=CL3.0");
  };
  for (const auto& [call, access] :
       {std::pair{"atomic_fetch_or_explicit(a, 1, AS(relaxed, work_group))", "atom.relaxed.cta.global.or"},
        {"atomic_fetch_add_explicit(a, 1, AS(acquire, device))", "atom.acquire.gpu.global.add"},
        {"*b = atomic_exchange_explicit(a, 1, AS(release, sub_group))", "atom.release.cta.global.exch"},
        {"atomic_fetch_add_explicit(f, 1.0f, AS(acq_rel, device))", "atom.acq_rel.gpu.global.add.f32"},
        {"atomic_fetch_add_explicit((global atomic_half*)f, 1, AS(release, device))",
         "atom.release.gpu.global.add.noftz.f16"},
        {"*b = atomic_load_explicit(a, AS(acquire, work_group))", "ld.acquire.cta.global"},
        {"atomic_store_explicit(a, 1, AS(release, device))", "st.release.gpu.global"},
        {"atomic_compare_exchange_strong_explicit(a, b, 1, memory_order_acquire, AS(relaxed, work_group))",
         "atom.acquire.cta.global.cas"}})
    EXPECT_THAT(with(call), AllOf(HasSubstr(access), Not(HasSubstr("fence"))));
  EXPECT_THAT(with("atomic_fetch_add(a, 1)"), ContainsRegex("fence.sc.gpu.*atom.acquire.gpu"));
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

TEST(Ptx, ATableThatAWarpReadsInStepIsInConstantMemory) {
  const auto reading = [](const std::string& index) {
    return ptx_of(R"(constant float weights[] = {1, 4, 6, 4, 1, 9, 2};
                     kernel void k(global float* a, int n) {
                       for (int j = 0; j < n; ++j) a[i] += a[i + j] * weights[)" +
                  index + "]; }");
  };
  EXPECT_THAT(reading("j"), HasSubstr("ld.const"));
  EXPECT_THAT(reading("j + get_local_id(0)"), Not(HasSubstr(".const")));
}

TEST(Ptx, ThePlainModuleReadsOnlyTheFormatOfItsFirstLaunch) {
  const std::unique_ptr<Compiler> compiler = open_compiler({});
  const auto program =
      compiler
          ->load(compiler
                     ->compile(R"(kernel void k(read_only image2d_t in, sampler_t how, global float4* out) {
                                                     *out = read_imagef(in, how, (float2)(get_global_id(0), 1));
                                                   })",
                               "", {})
                     .product)
          .product;
  const KernelInfo& kernel = program->kernels().front();
  const auto block_with = [&](std::uint32_t channel_type, std::uint32_t sampler) {
    constexpr std::uint32_t rgba = 0x10B5;
    const LaunchHeader header;
    const ImageArgument image{.channel_order = rgba, .channel_type = channel_type};
    std::vector<std::byte> block(kernel.block_bytes);
    std::memcpy(block.data(), &header, sizeof header);
    std::memcpy(&block[kernel.arguments[0].offset], &image, sizeof image);
    std::memcpy(&block[kernel.arguments[1].offset], &sampler, sizeof sampler);
    return block;
  };
  constexpr std::uint32_t floats = 0x10DE, bytes = 0x10D2, nearest = 0x12, linear = 0x22;
  EXPECT_TRUE(program->suits_plain_ptx({}, block_with(floats, nearest)));
  EXPECT_FALSE(program->suits_plain_ptx({}, block_with(bytes, nearest)));
  EXPECT_FALSE(program->suits_plain_ptx({}, block_with(floats, linear)));
  EXPECT_THAT(program->ptx({}, PtxVariant::plain)->text,
              AllOf(HasSubstr("ld.global.nc.v4"), Not(HasSubstr("bra")), Not(HasSubstr("f16"))));
  EXPECT_THAT(program->ptx({})->text, HasSubstr("f16"));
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
