// HEDDLE_CHECK=kernels, and -g.
#include <dlfcn.h>

#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// Runs one group of 8 work-items. `a` and `b` have 8 ints each, and `shared` has 4.
class KernelBugs : public Fixture {
 protected:
  // What is printed about the kernel with this body, which starts on line 2.
  std::string report(const std::string& body, const std::string& before = "") {
    const Kernel k =
        kernel(before +
                   "kernel void k(global int* a, global int* b, constant int* c, local int* shared, int one) {"
                   "int i = get_global_id(0);\n" +
                   body + "}",
               "-cl-std=CL3.0");
    set_arguments(k, a, b, c, LocalBytes{16}, 1);
    return report_of(k);
  }

  std::string report_of(cl_kernel k) {
    testing::internal::CaptureStderr();
    const Event event = launch(queue, k, Range({8}, {8}));
    const cl_int finished = clFinish(queue);
    std::string printed = testing::internal::GetCapturedStderr();
    EXPECT_EQ(finished, printed.empty() ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
    EXPECT_EQ(status_of(event), printed.empty() ? CL_COMPLETE : CL_OUT_OF_RESOURCES);
    return printed;
  }

  static auto past_a(int item, const char* deed, int bytes = 4, int offset = 32) {
    return HasSubstr(
        fmt::format("<source>:2: kernel 'k', work-item ({}, 0, 0): a {} of {} bytes at offset {} of argument 0", item,
                    deed, bytes, offset));
  }

  Memory whole = zeros<cl_int>(3 * base_alignment() / 4);
  Memory a = sub_buffer(whole, base_alignment(), 32), b = zeros<cl_int>(8), c = zeros<cl_int>(2);
};

TEST_F(KernelBugs, AStrayWriteIsNamedAndDoesNotHappen) {
  EXPECT_EQ(report("if (i > 2)\n a[i * 8] = 7;"),
            "heddle: <source>:3: kernel 'k', work-item (3, 0, 0): a write of 4 bytes at offset 96 of argument 0 ('a'), "
            "which has 32 bytes\n");
  EXPECT_THAT(report("a[i - 1] = 7;"), past_a(0, "write", 4, -4));
  EXPECT_THAT(read<cl_int>(whole), Each(0));
  EXPECT_EQ(report("b[i] = 1;"), "");
  EXPECT_THAT(read<cl_int>(b), Each(1));
}

TEST_F(KernelBugs, EveryKindOfAccessIsChecked) {
  EXPECT_THAT(report("b[i] = a[i + 1];"), past_a(7, "read"));
  EXPECT_THAT(report("b[i] = vload3(i, a).z;"), past_a(2, "read"));
  EXPECT_THAT(report("vstore_half(1.0f, 3 * i, (global half*)a);"), past_a(6, "write", 2, 36));
  EXPECT_THAT(report("atomic_inc(a + 2 * i);"), past_a(4, "write"));
  EXPECT_THAT(report("typedef struct { int x[3]; } S; ((global S*)a)[i] = *(global S*)b;"), past_a(2, "write", 12, 24));
  EXPECT_THAT(report("event_t e = async_work_group_copy(shared, a + 6, 4, 0); wait_group_events(1, &e);"),
              past_a(2, "read"));
}

TEST_F(KernelBugs, EveryKindOfMemoryIsChecked) {
  EXPECT_THAT(report("b[i] = c[i];"), HasSubstr("offset 8 of argument 2 ('c'), which has 8 bytes"));
  EXPECT_THAT(report("shared[i] = 1;"), HasSubstr("offset 16 of argument 3 ('shared'), which has 16 bytes"));
  EXPECT_THAT(report("local int tile[7]; tile[i] = 1;"), HasSubstr("offset 28 of local variable 'tile'"));
  EXPECT_THAT(report("b[i] = table[i];", "constant int table[] = {1, 2};"), HasSubstr("of constant variable 'table'"));
  EXPECT_THAT(report("total[i] = 1;", "global int total[3];"), HasSubstr("offset 12 of global variable 'total'"));
  EXPECT_THAT(report("int own[5] = {}; own[i] = 1; b[i] = own[one];"),
              HasSubstr("offset 20 of private variable 'own'"));
  a = nullptr;
  EXPECT_THAT(report("a[i] = 1;"), HasSubstr("through a null pointer, argument 0 ('a')"));
}

TEST_F(KernelBugs, APointerIsHeldToTheMemoryThatItCameFrom) {
  EXPECT_THAT(report("(i % 2 ? b : a)[i % 2 ? i : 2 * i] = 1;"), past_a(4, "write"));
  EXPECT_THAT(report("global int* p = b; for (int n = 0; n < i * one; ++n) { *p = 1; p = n ? p + 2 : a; }"),
              past_a(6, "write"));
  EXPECT_THAT(report("set(a, i + 1);", "void set(int* p, int i) { p[i] = 1; }"), HasSubstr("<source>:1: kernel 'k'"));
  b = sub_buffer(whole, 2 * base_alignment(), 32);
  EXPECT_THAT(report("a[b - a] = 1;"), HasSubstr("of argument 0"));
  // One that has been through memory or an integer may be in any of the kernel's memory.
  EXPECT_EQ(
      report("int own[2]; int* all[] = {a, shared, own}; all[i % 3][one] = 1; *(global int*)((size_t)b ^ 4) = 1;"), "");
  EXPECT_THAT(report("global int* all[] = {b, a}; all[one][i + 1] = 1;"),
              AllOf(HasSubstr("outside all of the kernel's memory"), HasSubstr("offset 32 of argument 0")));
}

TEST_F(KernelBugs, SharedVirtualMemoryIsHeldToItsAllocation) {
  auto* memory = static_cast<cl_int*>(clSVMAlloc(context, 0, 32, 0));
  const Kernel k = kernel("kernel void k(global int* a) {\na[(int)get_global_id(0) - 2] = 1; }");
  check(clSetKernelArgSVMPointer(k, 0, memory + 2));
  EXPECT_EQ(report_of(k), "");
  check(clSetKernelArgSVMPointer(k, 0, memory + 3));
  EXPECT_THAT(report_of(k), past_a(7, "write"));
  clSVMFree(context, memory);
}

TEST_F(KernelBugs, ABarrierMustBeReachedByTheWholeGroup) {
  const std::string wait = "barrier(CLK_LOCAL_MEM_FENCE);";
  EXPECT_EQ(
      report("if (i == 5) return;\n" + wait),
      "heddle: <source>:3: kernel 'k', work-item (0, 0, 0): a barrier that work-item (5, 0, 0) of its group does not "
      "reach: it has ended\n");
  EXPECT_THAT(report(fmt::format("if (i < 3) {0}\nelse {0}", wait)),
              AllOf(HasSubstr(": <source>:2"), HasSubstr("waits at <source>:3")));
  EXPECT_THAT(report("for (int n = 0; n < i; ++n) " + wait), HasSubstr("does not reach"));
  EXPECT_THAT(report("if (i) b[i] = work_group_reduce_add(i);"),
              HasSubstr("<source>:2: kernel 'k', work-item (1, 0, 0)"));
  std::string skippable;
  for (int n = 0; n < 6; ++n) skippable += fmt::format("if (one > {}) {} ++b[i];", n % 2, wait);
  EXPECT_EQ(report(skippable), "");
  for (const char* some : {"i < 3", "i > 3"})
    EXPECT_THAT(report(fmt::format("{0}\nif ({1}) {2}\n++b[i]; {0}", skippable, some, wait)),
                AllOf(HasSubstr("a barrier that"), HasSubstr("<source>:3")));
}

TEST_F(KernelBugs, ABugIsPrintedOnceAndFailsEveryLaunch) {
  const Kernel k = kernel("kernel void k(global int* a) { a[get_global_id(0)] = 1; }");
  set_arguments(k, a);
  testing::internal::CaptureStderr();
  for (int round = 0; round < 3; ++round) {
    const Event event = launch(queue, k, {1 << 20});
    EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
    EXPECT_EQ(status_of(event), CL_OUT_OF_RESOURCES);
  }
  EXPECT_EQ(std::ranges::count(testing::internal::GetCapturedStderr(), '\n'), 1);
}

// From "JIT Compilation Interface" in gdb's manual.
struct JitEntry {
  const JitEntry* next;
  const JitEntry* previous;
  const char* object;
  std::uint64_t bytes;
};
struct JitDescriptor {
  std::uint32_t version;
  std::uint32_t action;
  const JitEntry* relevant;
  const JitEntry* first;
};

TEST(Debugging, GdbAndPerfAreToldOfAKernelBuiltWithG) {
  const auto program = [] {
    const std::filesystem::path folder = testing::TempDir() + fmt::format("heddle-debug-{}", getpid());
    const std::filesystem::path map = fmt::format("/tmp/perf-{}.map", getpid());
    std::filesystem::remove(map);
    setenv("XDG_CACHE_HOME", folder.c_str(), 1);
    setenv("HEDDLE_CACHE", "1", 1);
    const Session session;
    const std::string source = R"(kernel void turn(global float* v) {
                                    local float copy[64];
                                    copy[get_local_id(0)] = sin(v[get_global_id(0)]) + get_local_id(0);
                                    barrier(CLK_LOCAL_MEM_FENCE);
                                    v[get_global_id(0)] = copy[63 - get_local_id(0)];
                                  })";
    const auto run = [&](const char* options) {
      const Memory values = session.zeros<cl_float>(64);
      Kernel k = kernel_of(session.build(source, options), "turn");
      session.run(k, Range({64}, {64}), values);
      EXPECT_EQ(session.read<cl_float>(values), tabulate<cl_float>(64, [](size_t i) { return 63 - i; }));
      return k;
    };
    run("");
    const auto& gdb =
        *static_cast<const JitDescriptor*>(dlsym(dlopen(HEDDLE_COMPILER_LIBRARY, RTLD_LAZY), "__jit_debug_descriptor"));
    EXPECT_EQ(gdb.first, nullptr);
    EXPECT_FALSE(std::filesystem::exists(map));

    const Kernel kept = run("-g");
    EXPECT_THAT(contents(map), HasSubstr(" turn."));
    const std::string object = gdb.first ? std::string(gdb.first->object, gdb.first->bytes) : "";
    std::vector<std::string> shown;
    for (const auto& file : std::filesystem::directory_iterator(folder / "heddle"))
      if (object.find(file.path().filename()) != std::string::npos) shown.push_back(contents(file));
    EXPECT_THAT(shown, ElementsAre(source));
    std::filesystem::remove_all(folder);
    std::filesystem::remove(map);
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

}  // namespace
}  // namespace heddle::robustness
