// Whole kernels: control flow, barriers, the state spaces, and the faults that the interpreter catches.
#include "tests/standin/testing.h"

namespace heddle::standin::testing {
namespace {

using ::testing::ElementsAre;

void expect_words(const std::string& text, Shape shape, const std::function<std::uint32_t(std::uint32_t)>& expected) {
  on_gpu({}, [&] {
    const Outcome outcome = run(text, shape.threads, shape);
    EXPECT_OK(outcome.result);
    for (std::uint32_t index = 0; index < shape.threads; ++index)
      ASSERT_EQ(outcome.words[index], expected(index)) << index;
  });
}

const std::string tile = ".extern .shared .align 16 .b8 tile[];";

std::string reverse_through_shared_memory(const std::string& between) {
  return module_text("mov.u64 %rd1, tile; mad.wide.u32 %rd2, %r9, 4, %rd1; st.shared.u32 [%rd2], %r9;" + between +
                         "mad.wide.s32 %rd2, %r9, -4, %rd1; cvta.shared.u64 %rd2, %rd2; ld.u32 %r0, [%rd2+396];"
                         "st.global.u32 [%rd8], %r0;",
                     tile);
}

TEST(Execution, EachThreadTakesItsOwnPathThroughALoop) {
  expect_words(module_text("mov.u32 %r0, 0; again: add.u32 %r0, %r0, %r9; sub.u32 %r9, %r9, 1;"
                           "setp.gt.s32 %p0, %r9, 0; @%p0 bra again; st.global.u32 [%rd8], %r0;"),
               {70}, [](std::uint32_t id) { return id * (id + 1) / 2; });
}

TEST(Execution, ABranchTableSendsThreadsApart) {
  expect_words(module_text("rem.u32 %r1, %r9, 3; list: .branchtargets a, b, c; brx.idx %r1, list;"
                           "c: add.u32 %r9, %r9, 100; b: add.u32 %r9, %r9, 1000; a: st.global.u32 [%rd8], %r9;"),
               {40}, [](std::uint32_t id) { return id + (id % 3 > 0 ? 1000 : 0) + (id % 3 > 1 ? 100 : 0); });
}

TEST(Execution, ABarrierWaitsForAllWarps) {
  expect_words(reverse_through_shared_memory("bar.sync 0;"), {100, 1, 400}, [](std::uint32_t id) { return 99 - id; });
}

TEST(Execution, AMissingBarrierReadsGarbage) {
  on_gpu({}, [] { EXPECT_EQ(run(reverse_through_shared_memory(""), 100, {100, 1, 400}).words[0], 0xA5A5A5A5); });
}

TEST(Execution, ShufflesAndVotesFollowTheirModes) {
  const auto after = [](const std::string& code) { return module_text(code + "st.global.u32 [%rd8], %r0;"); };
  expect_words(after("shfl.sync.up.b32 %r0, %r9, 3, 0, -1;"), {64}, [](auto id) { return id % 32 < 3 ? id : id - 3; });
  expect_words(after("shfl.sync.down.b32 %r0, %r9, 1, 0x181f, -1;"), {32}, [](auto id) { return id + (id % 8 != 7); });
  expect_words(after("shfl.sync.bfly.b32 %r0, %r9, 5, 31, -1;"), {64}, [](auto id) { return id ^ 5; });
  expect_words(after("shfl.sync.idx.b32 %r0, %r9, 41, 31, -1;"), {40},
               [](auto id) { return id < 32 ? 9 : 0xA5A5A5A5; });
  expect_words(after("setp.lt.u32 %p0, %r9, 35; vote.sync.ballot.b32 %r0, !%p0, -1;"), {40},
               [](auto id) { return id < 32 ? 0U : 0xF8U; });
  expect_words(after("setp.lt.u32 %p0, %r9, 35; vote.sync.all.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1;"), {40},
               [](auto id) { return id < 32 ? 1U : 0U; });
}

TEST(Execution, AWarpInstructionWaitsForTheThreadsThatItNames) {
  expect_words(module_text("setp.lt.u32 %p0, %r9, 7; @%p0 bra detour;"
                           "meet: shfl.sync.idx.b32 %r0, %r9, 2, 31, -1; st.global.u32 [%rd8], %r0; ret;"
                           "detour: add.u32 %r9, %r9, 100; bra meet;"),
               {32}, [](auto) { return 102U; });
  for (const auto& [code, result] :
       {std::pair{"bar.warp.sync 0xffff;", CUDA_ERROR_ILLEGAL_INSTRUCTION},
        {"setp.lt.u32 %p0, %r9, 7; @%p0 bar.warp.sync -1; bar.sync 0;", CUDA_ERROR_LAUNCH_TIMEOUT}})
    on_gpu({}, [&] { EXPECT_EQ(run(module_text(code), 32, {32}).result, result) << code; });
}

TEST(Execution, ABarrierDoesNotWaitForThreadsThatEnded) {
  expect_words(module_text("setp.ge.u32 %p0, %r9, 40; @%p0 ret; bar.sync 0; st.global.u32 [%rd8], 1;"), {96},
               [](std::uint32_t id) { return id < 40 ? 1U : 0U; });
}

TEST(Execution, ThreadsThatSpinOnALockLetItsHolderRun) {
  const std::string text = module_text(
      "spin: atom.global.cas.b32 %r1, [%rd9], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra spin;"
      "ld.volatile.global.u32 %r2, [%rd9+4]; add.u32 %r2, %r2, 1; st.volatile.global.u32 [%rd9+4], %r2;"
      "membar.gl; atom.global.exch.b32 %r1, [%rd9], 0; red.global.max.s32 [%rd9+8], %r9;");
  on_gpu({}, [&] { EXPECT_THAT(run(text, 3, {80, 2}).words, ElementsAre(0, 160, 79)); });
}

TEST(Execution, FunctionsTakeValuesAndPointersToLocalMemory) {
  const std::string call = R"({ .param .b64 pointer; .param .b32 result; st.param.b64 [pointer], %rd1;
      call.uni (result), bump, (pointer); ld.param.b32 %r0, [result]; })";
  const std::string bump = R"(.func (.param .b32 old) bump(.param .b64 where) { .reg .b64 %a; .reg .b32 %v;
      ld.param.b64 %a, [where]; ld.u32 %v, [%a]; st.param.b32 [old], %v; add.u32 %v, %v, 7; st.u32 [%a], %v; ret; })";
  expect_words(module_text(".local .align 4 .b8 depot[4]; st.local.u32 [depot], %r9; cvta.local.u64 %rd1, depot;"
                           "setp.lt.u32 %p0, %r9, 5; @%p0 bra once;" +
                               call + "once:" + call + "st.global.u32 [%rd8], %r0;",
                           bump),
               {33}, [](std::uint32_t id) { return id < 5 ? id : id + 7; });
}

TEST(Execution, InitialisersMayHoldAddresses) {
  expect_words(module_text("ld.global.u64 %rd1, [pointer]; ld.s8 %r0, [%rd1]; ld.const.u8 %r1, [table+3];"
                           "add.u32 %r0, %r0, %r1; st.global.u32 [%rd8], %r0;",
                           ".const .b8 table[4] = {1, 254}; .global .u64 pointer = generic(table)+1;"),
               {1}, [](std::uint32_t) { return 0xFFFFFFFE; });
}

TEST(Execution, FaultsAreCaught) {
  const std::vector<std::pair<std::string, CUresult>> cases = {
      {"st.global.u8 [%rd9+16], 0;", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"st.global.u32 [%rd8+12], 0;", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"ld.global.v2.u32 {%r0, %r1}, [%rd8];", CUDA_ERROR_MISALIGNED_ADDRESS},
      {"ld.global.u32 %r0, [%rd9+-4];", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"ld.global.v2.u32 {%r0, %r1}, [%rd9+4];", CUDA_ERROR_MISALIGNED_ADDRESS},
      {"st.shared.u32 [tile+8], 0;", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"mov.u64 %rd1, tile; ld.u32 %r0, [%rd1];", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"cvta.shared.u64 %rd1, tile; ld.global.u32 %r0, [%rd1];", CUDA_ERROR_ILLEGAL_ADDRESS},
      {".local .b32 one; ld.local.u32 %r0, [one+4];", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"ld.global.nc.u32 %r0, [%rd9]; st.global.u8 [%rd9+3], 0;", CUDA_ERROR_ILLEGAL_ADDRESS},
      {"ld.global.nc.u32 %r0, [%rd9]; st.global.u8 [%rd9+4], 0;", CUDA_SUCCESS},
      {"setp.eq.u32 %p0, %r9, 0; @%p0 bar.sync 0; @!%p0 bar.sync 0;", CUDA_ERROR_ILLEGAL_INSTRUCTION},
      {"trap;", CUDA_ERROR_LAUNCH_FAILED}};
  for (const auto& fault : cases)
    on_gpu({},
           [&] { EXPECT_EQ(run(module_text(fault.first, tile), 4, {2, 1, 8}).result, fault.second) << fault.first; });
}

TEST(Execution, UnknownPtxIsALoadErrorThatNamesItsLine) {
  on_gpu({{"STANDIN_SAVE_PTX", ""}}, [] {
    for (const char* body : {"frobnicate.u32 %r0;", "add.odd.u32 %r0, 1, 2;", "add.u32 %r0, 1;",
                             "add.u32 %r0, 1, 2, 3;", "mov.u32 %r12, 1;", "bra nowhere;", "call.uni missing, ();",
                             "div.f32 %r0, %r1, %r2;", "mov.u32 %tid.x, 1;", "mov.u32 %r0, 1.5;", "mov.u32 %r0 1;"}) {
      std::string log(200, '\0');
      CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
      void* values[] = {log.data(), reinterpret_cast<void*>(log.size())};
      CUmodule module = nullptr;
      EXPECT_EQ(cuModuleLoadDataEx(&module, module_text(body).c_str(), 2, options, values), CUDA_ERROR_INVALID_PTX)
          << body;
      EXPECT_THAT(log, ::testing::StartsWith("line 8: ")) << body;
    }
  });
}

}  // namespace
}  // namespace heddle::standin::testing
