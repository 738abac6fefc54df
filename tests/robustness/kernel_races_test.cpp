// The bugs that HEDDLE_CHECK=kernels finds and runs on after: races, uninitialised values and forbidden writes.
#include <map>
#include <regex>
#include <set>

#include "conformance/harness/spirv.h"
#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Its kernels have the parameters and the macros of benchmark/bugs/planted.cl.
class KernelRaces : public Fixture {
 public:
  // The macros, and then each kernel.
  static std::vector<std::string> planted() {
    const std::string text = contents(HEDDLE_PLANTED_BUGS);
    std::vector<std::string> paragraphs;
    for (std::size_t begin = 0, end = 0; end != std::string::npos; begin = end + 2) {
      end = text.find("\n\n", begin);
      paragraphs.push_back(text.substr(begin, end - begin));
    }
    return paragraphs;
  }

  static std::string name_of(const std::string& kernel) {
    const std::size_t begin = kernel.find('(') + 1;
    return kernel.substr(begin, kernel.find(')') - begin);
  }

 protected:
  static constexpr size_t items = 1024;

  // What is printed.
  std::string findings_of(cl_kernel k, const Range& range = Range({items}, {64})) {
    testing::internal::CaptureStderr();
    const Event event = launch(queue, k, range);
    const cl_int finished = clFinish(queue);
    std::string printed = testing::internal::GetCapturedStderr();
    EXPECT_EQ(finished, printed.empty() ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
    return printed;
  }

  // The source starts on line 1.
  Kernel prepared(const std::string& source, const std::string& name, const std::string& options) {
    Kernel k = kernel_of(build(planted().front() + "\n#line 1\n" + source, options), name);
    out = zeros<cl_int>(4 * items);
    state = zeros<cl_int>(4 * items);
    set_arguments(k, in, out, state, LocalBytes{1024});
    return k;
  }

  Kernel with_body(const std::string& body, bool has_bug = false, const std::string& before = "") {
    return prepared(before + "KERNEL(k) {" + body + "}", "k", fmt::format("-cl-std=CL3.0 -DBUG={:d}", has_bug));
  }

  void expect_only_with_bug(const std::string& finding, const std::string& body, const std::string& before = "") {
    SCOPED_TRACE(body);
    EXPECT_THAT(findings_of(with_body(body, true, before)), HasSubstr(finding));
    EXPECT_EQ(findings_of(with_body(body, false, before)), "");
  }

  Memory in = buffer(tabulate<cl_int>(items, [](size_t i) { return 1 + 7 * i; }), CL_MEM_READ_ONLY);
  Memory out, state;
};

class PlantedBugs : public KernelRaces, public testing::WithParamInterface<std::string> {
 protected:
  using Lines = std::map<std::string, std::set<int>>;  // By the word for their kind of bug.

  static Lines marked_in(const std::string& source) {
    Lines marked;
    std::istringstream text(source);
    int number = 1;
    for (std::string line; std::getline(text, line); ++number)
      if (const std::size_t comment = line.find("// "); comment != std::string::npos)
        marked[line.substr(comment + 3)].insert(number);
    return marked;
  }

  // Of a race both lines, and otherwise the first.
  static Lines reported_in(const std::string& printed) {
    static const std::regex place("<source>:(\\d+)");
    Lines reported;
    std::istringstream text(printed);
    for (std::string report; std::getline(text, report);) {
      const auto says = [&](const char* words) { return report.find(words) != std::string::npos; };
      const std::string kind = says("data race")       ? "race"
                               : says("uninitialised") ? "unset"
                               : says("READ_ONLY")     ? "forbidden"
                                                       : report;
      std::set<int>& lines = reported[kind];
      for (std::sregex_iterator found(report.begin(), report.end(), place); found != std::sregex_iterator(); ++found)
        if (lines.empty() || kind == "race") lines.insert(std::stoi(found->str(1)));
    }
    return reported;
  }
};

TEST_P(PlantedBugs, IsFoundOnItsLinesAndNotOnceCorrected) {
  const std::string name = name_of(GetParam());
  Lines marked = marked_in(GetParam());
  Lines reported = reported_in(findings_of(prepared(GetParam(), name, "-DBUG=1")));
  if (marked.contains("race")) reported.erase("unset");  // A read that comes too early finds nothing there.
  if (std::getenv("SPIRV_COMPILER"))
    for (auto& [kind, lines] : marked) lines.clear();  // Clang gives its modules none.
  EXPECT_EQ(reported, marked);
  EXPECT_EQ(findings_of(prepared(GetParam(), name, "-DBUG=0")), "");
}

std::vector<std::string> planted_kernels() {
  std::vector<std::string> kernels = KernelRaces::planted();
  kernels.erase(kernels.begin());
  return kernels;
}

INSTANTIATE_TEST_SUITE_P(KernelRaces, PlantedBugs, testing::ValuesIn(planted_kernels()),
                         [](const auto& test) { return KernelRaces::name_of(test.param); });

TEST_F(KernelRaces, AReportNamesBothLinesAndBothWorkItems) {
  const Kernel k = with_body(R"(const size_t x = get_global_id(0), y = get_global_id(1);
                                if (x == 11 && y == 20) out[3] = 1;
                                if (x == 14 && y == 22) out[3] = 2;)");
  const std::string printed = findings_of(k, Range({5, 3}, {8, 4}, {10, 20}));
  EXPECT_EQ(printed,
            "heddle: <source>:3: kernel 'k', work-item (14, 22, 0): a data race: a write at offset 12 of argument 1 "
            "('out'), and a write by work-item (11, 20, 0) at <source>:2, with no barrier between\n");
}

TEST_F(KernelRaces, TheKernelRunsOnAndEachBugIsPrintedOnceButFailsEveryLaunch) {
  const Kernel k = with_body("out[0] = ID;\n out[1] = ID;\n int unset; out[2 + ID] = unset;\n state[ID] = 5;");
  EXPECT_EQ(std::ranges::count(findings_of(k), '\n'), 3);
  EXPECT_EQ(std::ranges::count(read<cl_int>(state), 5), items);
  testing::internal::CaptureStderr();
  const Event again = launch(queue, k, Range({items}, {64}));
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(KernelRaces, OneLaunchDoesNotRaceWithTheNext) {
  const Kernel k = with_body("out[(ID + get_global_offset(0)) % ITEMS] += 1;");
  for (const size_t offset : {0U, 100U}) EXPECT_EQ(findings_of(k, Range({items}, {64}, {offset})), "");
}

TEST_F(KernelRaces, ArgumentsRaceWhereTheyShareMemory) {
  const Kernel k = with_body("out[ID] = state[ID] + 1;");
  set_argument(k, 2, out);
  EXPECT_EQ(findings_of(k), "");
  const Memory part = sub_buffer(out, base_alignment(), 4 * items);
  set_argument(k, 2, part);
  EXPECT_THAT(findings_of(k), HasSubstr("data race"));
}

TEST_F(KernelRaces, MemoryThatIsNoBufferRacesToo) {
  expect_only_with_bug("of global variable 'total'", "if (BUG || ID == 0) total += 1;", "global int total;");
  auto* memory = static_cast<cl_int**>(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0));
  auto* target = static_cast<cl_int*>(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
  *memory = target;
  const Kernel k = with_body("**(global int* global*)out = ID;");
  check(clSetKernelArgSVMPointer(k, 1, static_cast<void*>(memory)));
  EXPECT_THAT(findings_of(k), AllOf(HasSubstr("data race"), HasSubstr(fmt::format("{}", fmt::ptr(target)))));
  clSVMFree(context, target);
  clSVMFree(context, static_cast<void*>(memory));
}

TEST_F(KernelRaces, NeighbouringBytesAndEqualValuesDoNotRace) {
  for (const char* body : {"((global char*)out)[ID] = ID; ((global short*)state)[ID] += 1;",
                           "((global float3*)out)[0] = (float3)(in[0], 2, 3);",
                           "typedef struct { char c; int i; } S; S s; s.c = 1; s.i = in[0]; *(global S*)out = s;",
                           "shared[0] = GROUP; out[ID] = shared[0];"})
    EXPECT_EQ(findings_of(with_body(body)), "") << body;
}

TEST_F(KernelRaces, AWriteOfWhatWasThereStillRacesWithARead) {
  expect_only_with_bug("data race", "out[ID] = out[ID + BUG];");
}

TEST_F(KernelRaces, TheOptimiserNeitherInventsNorHidesAnAccess) {
  expect_only_with_bug("data race", R"(local int one; int x = 0;
                                       if (LID == 0) one = GROUP;
                                       if (LID == BUG) x = one;
                                       out[ID] = x;)");
  expect_only_with_bug("data race", "out[BUG ? 0 : ID] = ID; out[BUG ? 0 : ID] = 0;");
}

TEST_F(KernelRaces, ASubGroupsFunctionsGiveOrderOnlyWithinIt) {
  for (const std::string meeting : {"sub_group_barrier(CLK_LOCAL_MEM_FENCE);", "state[ID] = sub_group_reduce_add(ID);"})
    expect_only_with_bug("data race", "shared[LID] = ID;" + meeting + "out[ID] = shared[LID ^ (BUG ? 32 : 31)];");
  expect_only_with_bug("data race", R"(state[ID] = ID;
                                       sub_group_barrier(BUG ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
                                       out[ID] = state[ID ^ 1];)");
}

TEST_F(KernelRaces, AGroupsFunctionsGiveOrder) {
  for (const std::string meeting : {"out[ID] = work_group_reduce_add(ID);", "mem_fence(CLK_GLOBAL_MEM_FENCE);"})
    expect_only_with_bug("data race",
                         "state[ID] = ID; if (!BUG) {" + meeting + "} LOCAL_BARRIER; out[ID] = state[ID ^ 63];");
}

TEST_F(KernelRaces, ACopyNeedsABarrierBeforeItAndAWaitAfter) {
  expect_only_with_bug("an async copy's read", R"(shared[LID] = ID;
                                                  if (!BUG) LOCAL_BARRIER;
                                                  event_t e = async_work_group_copy(out + 64 * GROUP, shared, 64, 0);
                                                  wait_group_events(1, &e);)");
  expect_only_with_bug("no wait_group_events", R"(event_t e = async_work_group_copy(shared, in, 64, 0);
                                                  if (BUG) LOCAL_BARRIER; else wait_group_events(1, &e);
                                                  out[ID] = shared[LID];)");
}

TEST_F(KernelRaces, AReleaseHandsOnWhatCameBeforeIt) {
  // Each group takes a turn, waits for the one before, and adds to what that has left.
  expect_only_with_bug("in another work-group", R"(
      global atomic_int* flags = (global atomic_int*)state;
      local int turn;
      if (LID == 0) {
        turn = atomic_fetch_add_explicit(flags, 1, memory_order_relaxed);
        while (turn != 0 && atomic_load_explicit(flags + turn, memory_order_acquire) == 0) {}
      }
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      out[64 * turn + LID] = turn == 0 ? 1 : out[LID] + out[64 * (turn - 1) + 63 - LID];
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      if (LID == 0) atomic_store_explicit(flags + turn + 1, 1, BUG ? memory_order_relaxed : memory_order_release);)");
  expect_only_with_bug("data race", R"(while (atomic_xchg(state, 1) != 0) {}
                                       out[0] += 1;
                                       atomic_xchg(state, 0);
                                       out[BUG ? 1 : 1 + ID] += 1;)");
}

TEST_F(KernelRaces, ALoopOfSwapsMayStartWithAPlainRead) {
  expect_only_with_bug("data race", R"(union { uint bits; float value; } old, sum;
                                       do {
                                         old.value = *(volatile global float*)out;
                                         sum.value = old.value + 1;
                                       } while (atomic_cmpxchg((global uint*)out, old.bits, sum.bits) != old.bits);
                                       if (BUG) state[ID] = *out;)");
}

TEST_F(KernelRaces, AnUnsetValueMayBeCopiedOrLeftUnused) {
  for (const char* body : {"float4 v; v.xy = in[ID]; float4 w = v; ((global float2*)out)[ID] = w.xy;",
                           "float4 v; v.xy = in[ID]; out[ID] = sin(v * 2).y;",
                           "float3 v; v.x = 1; v.y = 2; v.z = in[ID]; ((global float3*)out)[ID] = v * 2;",
                           "const int x = shared[LID] * 3; out[ID] = in[ID] < 0 ? x : select(x, 1, in[ID]);",
                           "union { uchar bytes[4]; uint all; } u; u.bytes[1] = in[ID]; out[ID] = u.all >> 8 & 255;",
                           R"(typedef struct { char c; long l; } S;
              local S* all = (local S*)shared;
              all[LID].c = 1; all[LID].l = 2;
              S s = all[LID]; s.l += s.c;
              ((global S*)out)[ID] = s; ((global S*)state)[ID] = all[LID];)"})
    EXPECT_EQ(findings_of(with_body(body)), "") << body;
}

TEST_F(KernelRaces, OnlyPaddingMayReachGlobalMemoryUnset) {
  for (const std::string members : {"char a; int b;", "int a; long b;", "float2 a; char b;", "short a; float3 b;",
                                    "int a; union { char c; int i; } u; int b;"}) {
    const std::string type =
        fmt::format("typedef struct {{ {} }} S;\n#define OUT ((global S*)out)[16 * GROUP + LID]\n", members);
    expect_only_with_bug("uninitialised", "S s; s.a = 1; if (!BUG) s.b = 2; if (LID < 16) OUT = s;", type);
    expect_only_with_bug("uninitialised",
                         "local S t[64]; t[LID].a = 1; if (!BUG) t[LID].b = 2; if (LID < 16) OUT = t[LID];", type);
  }
  for (const std::string body :
       {"typedef struct { float4 p; float m; } S; S s; s.p = 1; if (!BUG) s.m = 2; ((global S*)out)[0] = s;",
        "struct S { float3 p; } s; s.p.xy = 1; if (!BUG) s.p.z = 2; ((global struct S*)out)[ID] = s;",
        "struct { int n; char text[4]; } s; if (!BUG) s.text[1] = 2; out[ID] = s.text[1];",
        "float4 v; v.xyz = 1; if (!BUG) v.w = 2; ((global float4*)out)[ID] = v;",
        "local short* h = (local short*)(shared + LID); h[0] = 1; if (!BUG) h[1] = 2; out[ID] = shared[LID];",
        R"(local float3* t = (local float3*)shared;
              t[LID].xy = 1;
              if (!BUG) t[LID].z = 2;
              ((global float3*)out)[ID] = t[LID];
              LOCAL_BARRIER;
              event_t e = async_work_group_copy((global float3*)state + 64 * GROUP, t, 64, 0);
              wait_group_events(1, &e);)"})
    expect_only_with_bug("uninitialised", body);
}

TEST_F(KernelRaces, AVectorsComponentsRaceOnlyWithThemselves) {
  for (const std::string body :
       {"if (ID & 1) p->x = ID; else if (BUG) p->x = ID; else p->y = ID;",
        "if (ID & 1) p->xw += 1; else if (BUG) p->zw += 2; else p->zy += 2;",
        "if (ID & 1) p->x = ID; else state[ID] = BUG ? p->x : p->y;", "(*p)[BUG ? 0 : ID & 1] = ID;"})
    expect_only_with_bug("data race", "global int4* p = (global int4*)out + ID / 2;" + body);
}

TEST_F(KernelRaces, AnUnsetValueIsFollowed) {
  const std::string finding = "uninitialised read of private variable 'x'";
  expect_only_with_bug(finding, "for (int i = 0; i < 2; ++i) { int x; if (!BUG || i == 0) x = 1; out[ID] += x; }");
  expect_only_with_bug(finding, "int x; set(&x); out[ID] = x;", "void set(int* p) { if (!BUG) *p = 1; }");
  expect_only_with_bug(finding, "int x; if (!BUG) x = 1; shared[LID] = x; LOCAL_BARRIER; out[ID] = shared[LID ^ 1];");
  expect_only_with_bug(finding, "int x; if (LID) x = 1; out[ID] = sub_group_broadcast(x, !BUG);");
  expect_only_with_bug(finding, "float x; if (!BUG) x = 1; ((global float2*)out)[ID] = (float2)(ID, sqrt(x));");
  expect_only_with_bug(finding, "int x; if (!BUG) x = 1; out[ID] = sub_group_any(x > 0);");
  expect_only_with_bug(finding, "int x; if (!BUG) x = 1; atomic_add(out, x);");
  expect_only_with_bug("uninitialised read of argument 3", R"(typedef struct { int a, b; } Pair;
                                                              shared[2 * LID] = shared[2 * LID + !BUG] = 1;
                                                              ((global Pair*)out)[ID] = ((local Pair*)shared)[LID];)");
}

TEST_F(KernelRaces, OnlyTheArgumentThatIsReadOnlyMayNotBeWritten) {
  const Kernel k = with_body("out[ID] = in[ID]; if (ID == 5) atomic_inc(state);");
  const Memory view = sub_buffer(out, 0, 4 * items, CL_MEM_READ_ONLY);
  set_argument(k, 0, view);
  EXPECT_EQ(findings_of(k), "");
  set_argument(k, 2, in);
  EXPECT_THAT(findings_of(k), HasSubstr("(5, 0, 0): a write at offset 0 of argument 2 ('state'), which was created"));
}

TEST_F(KernelRaces, SvmThatIsReadOnlyMayNotBeWritten) {
  const Kernel k = with_body("out[ID] = ID;");
  void* memory = clSVMAlloc(context, CL_MEM_READ_ONLY, 4 * items, 0);
  check(clSetKernelArgSVMPointer(k, 1, memory));
  EXPECT_THAT(findings_of(k), HasSubstr("CL_MEM_READ_ONLY"));
  clSVMFree(context, memory);
}

TEST_F(KernelRaces, TheLinesOfSpirvAreReported) {
  // The first write has its line from OpLine, and the second from DebugLine.
  const std::optional<std::string> module = made_by("spirv-as --target-env spv1.2", R"(
      OpCapability Addresses
      OpCapability Kernel
      OpExtension "SPV_KHR_non_semantic_info"
      %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
      OpMemoryModel Physical64 OpenCL
      OpEntryPoint Kernel %k "k"
      %one_file = OpString "one.cpp"
      %other_file = OpString "other.h"
      %void = OpTypeVoid
      %int = OpTypeInt 32 0
      %to_int = OpTypePointer CrossWorkgroup %int
      %of_kernel = OpTypeFunction %void %to_int
      %i0 = OpConstant %int 0
      %i34 = OpConstant %int 34
      %source = OpExtInst %void %debug DebugSource %other_file
      %k = OpFunction %void None %of_kernel
      %data = OpFunctionParameter %to_int
      %start = OpLabel
      OpLine %one_file 12 1
      OpStore %data %i0
      OpNoLine
      %line = OpExtInst %void %debug DebugLine %source %i34 %i34 %i0 %i0
      OpStore %data %i34
      OpReturn
      OpFunctionEnd)");
  const Program program = from_spirv(module.value());
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  const Kernel k = kernel_of(program, "k");
  set_arguments(k, out = zeros<cl_int>(1));
  EXPECT_THAT(findings_of(k, Range({2}, {2})),
              AllOf(HasSubstr("one.cpp:12: kernel 'k', work-item (1, 0, 0)"), HasSubstr("(0, 0, 0) at other.h:34")));
}

}  // namespace
}  // namespace heddle::robustness
