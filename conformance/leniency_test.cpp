// What Heddle takes because some vendor does, though the specification lets it refuse. These skip on other platforms.
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Leniency : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT("cl_heddle_worker_query"); }

  // What one work-item computes, after the declarations.
  cl_int value_of(const std::string& expression, const std::string& options = "",
                  const std::string& declarations = "") const {
    const Memory out = zeros<cl_int>(1);
    run(kernel(declarations + "\nkernel void k(global int* out) { *out = " + expression + "; }", options), {1}, out);
    return read<cl_int>(out).front();
  }

  cl_int build_status(const std::string& source, const std::string& options) const {
    return clBuildProgram(from_source(source), 0, nullptr, options.c_str(), nullptr, nullptr);
  }

  Memory image(const cl_image_desc& shape) const {
    const cl_image_format format{CL_R, CL_SIGNED_INT32};
    return clCreateImage(context, 0, &format, &shape, nullptr, Checked());
  }

  cl_int* map(cl_mem memory, cl_map_flags flags, size_t offset, size_t bytes) const {
    return static_cast<cl_int*>(
        clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, offset, bytes, 0, nullptr, nullptr, Checked()));
  }
  void unmap(cl_mem memory, void* pointer) const {
    check(clEnqueueUnmapMemObject(queue, memory, pointer, 0, nullptr, nullptr));
  }

  static bool has_only_cpus() { return device_info<cl_uint>(CL_DEVICE_LOCAL_MEM_TYPE) == CL_GLOBAL; }
};

TEST_F(Leniency, SubGroupFunctionsExistInEveryVersionOfTheLanguage) {
  for (const std::string version : {"1.0", "1.1", "1.2", "2.0", "3.0"}) {
    const Memory out = zeros<cl_int>(64);
    run(kernel(R"(#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : enable
      #if !defined(cl_khr_subgroup_shuffle) || !defined(cl_khr_subgroup_shuffle_relative)
      #error
      #endif
      kernel void k(global int* out) {
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = sub_group_shuffle(5, get_sub_group_local_id()) + sub_group_shuffle_up(20, 0) +
                                sub_group_reduce_add(100) / get_sub_group_size();
      })",
               "-Werror -cl-std=CL" + version),
        Range({64}, {64}), out);
    EXPECT_THAT(read<cl_int>(out), Each(125)) << version;
  }
  EXPECT_EQ(value_of("(sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group), 1)", "-cl-std=CL2.0"), 1);
}

TEST_F(Leniency, HalvesNeedNoPragma) {
  EXPECT_EQ(value_of("next(2048) + next(1.5h)", "", "half next(half x) { return x + 1; }"), 2050);
}

TEST_F(Leniency, AProgramsOwnNamesLiveBesideTheBuiltInFunctions) {
  EXPECT_EQ(value_of("get_sub_group_size()", "-cl-std=CL1.2", "int get_sub_group_size(void) { return 77; }"), 77);
  EXPECT_EQ(value_of("step", "", "constant int step = 3;"), 3);
  EXPECT_EQ(value_of("max(1, 9, 2) + max(10, 20)", "", "int max(int a, int b, int c) { return max(a, max(b, c)); }"),
            29);
  EXPECT_EQ(value_of("abs((pair){-3, 4}) + abs(-10)", "",
                     "typedef struct { int a, b; } pair;"
                     "__attribute__((overloadable)) uint abs(pair p) { return abs(p.a) + abs(p.b); }"),
            17);
  EXPECT_EQ(value_of("min(1L, 2L)", "", "int min(int a, int b) { return 50; }"), 50);
}

TEST_F(Leniency, WithNoVersionGivenASourceMayUseALaterOne) {
  const std::string table = "const int table[] = {4, 8};";
  EXPECT_EQ(value_of("table[1] + ctz(4)", "", table), 10);
  EXPECT_EQ(build_status(table, "-cl-std=CL1.2"), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_EQ(value_of("__OPENCL_C_VERSION__"), 120);
  const Program wrong = from_source(table + "int f() { return missing; }");
  EXPECT_EQ(clBuildProgram(wrong, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(build_log(wrong), testing::AllOf(HasSubstr("missing"), HasSubstr("1 error generated")));
}

TEST_F(Leniency, AssemblyWithNoInstructionsIsTaken) {
  EXPECT_EQ(value_of("f()", "", R"(int f() { __asm__ volatile("" ::: "memory"); __asm__(""); return 6; })"), 6);
}

TEST_F(Leniency, OtherVendorsHarmlessOptionsAreTakenToCompileAndToLink) {
  const char* options =
      "-DN=3 -I . -cl-std=cl1.2 -O3 -Wall -Wno-such-warning -g -s k.cl -cl-nv-verbose -cl-nv-maxrregcount=64 "
      "-cl-nv-arch sm_80 --use_fast_math -fno-bin-llvmir -save-temps=x -mllvm -amdgpu-early-inline-all=true "
      "-cl-intel-greater-than-4GB-buffer-required \\\n -funroll-loops -x cl";
  const Program unit = from_source("kernel void k(global int* out) { *out = N + __FAST_RELAXED_MATH__; }");
  check(clCompileProgram(unit, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
  const Program linked = clLinkProgram(context, 0, nullptr, options, 1, unit.list(), nullptr, nullptr, Checked());
  check(clBuildProgram(linked, 0, nullptr, options, nullptr, nullptr));
  const Memory out = zeros<cl_int>(1);
  run(kernel_of(linked, "k"), {1}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(4));
}

TEST_F(Leniency, OptionsThatChangeResultsAreHonouredOrRefused) {
  SKIP_BY_WAY_OF_SPIRV("the options are for source");
  // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and a product that is rounded by itself loses the last term.
  const Kernel k = kernel("kernel void k(global float* v) { *v = v[0] * v[0] + v[1]; }", "--fmad=false");
  const Memory values = buffer<cl_float>({1 + 0x1p-12F, -1 - 0x1p-11F});
  run(k, {1}, values);
  EXPECT_EQ(read<cl_float>(values).front(), 0);
  EXPECT_EQ(value_of("sizeof(1.0)", "-fsingle-precision-constant"), 4);
  EXPECT_EQ(build_status("void f() { int unused; }", "-Wall -Werror"), CL_BUILD_PROGRAM_FAILURE);
  for (const char* options : {"-funsigned-char", "-fshort-enums", "-m32", "-x clc++", "-Wp,-DA", "-mllvm -other",
                              "-mwavefrontsize64", "-Xclang -load", "-s"})
    EXPECT_EQ(build_status("", options), CL_INVALID_BUILD_OPTIONS) << options;
}

TEST_F(Leniency, OptionsMayBeQuotedAsInAShell) {
  const std::string stem = fmt::format("{}heddle-{}", testing::TempDir(), getpid());
  std::filesystem::create_directory(stem + " a");
  std::ofstream(stem + " a/n.h") << "#define N 8";
  for (const std::string& options : {"-I " + stem + "\\ a", "-I '" + stem + " a'", "-I'" + stem + " a'"})
    EXPECT_EQ(value_of("N", options, "#include <n.h>"), 8) << options;
  EXPECT_EQ(value_of("N", "-include '" + stem + " a/n.h'"), 8);
  std::filesystem::remove_all(stem + " a");
  EXPECT_EQ(value_of("A + B + C", "-DA='1 + 2' -D 'B=10' '-DC=100 + 200'"), 313);
  EXPECT_EQ(value_of("A + B + C + D + E", R"(-DA=' ' -DB='\n' -DC='"' -DD='\'' -DE='=')"),
            ' ' + '\n' + '"' + '\'' + '=');
}

TEST_F(Leniency, MacrosFromOptionsDoNotReachTheHiddenHeader) {
  std::string options, sum = "0";
  const auto names = {"st",  "format",   "ext_vector_type", "workDimension", "globalWorkSize", "disable",
                      "all", "CLINKAGE", "MAX_WORK_DIM",    "kernel_exec",   "ndrange_t",      "clk_profiling_info"};
  for (const char* name : names) {
    options += fmt::format(" -D{}=10", name);
    sum += fmt::format("+{}", name);
  }
  for (const char* version : {"1.2", "2.0", "3.0"})
    EXPECT_EQ(value_of(sum, options + " -Werror -cl-std=CL" + version), 10 * std::ssize(names)) << version;
  EXPECT_EQ(value_of("sizeof(double2)", "-Ddouble=float"), 8);
  EXPECT_EQ(value_of("CHAR_BIT", "-DCHAR_BIT=9"), 8);
}

TEST_F(Leniency, ArgumentsHaveNamesWithNoOptionAndFromABinary) {
  const Program program = build("kernel void k(int count) {}");
  std::vector<unsigned char> bytes(info<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
  const unsigned char* start = bytes.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start), nullptr));
  cl_device_id only = device();
  const size_t size = bytes.size();
  const Program loaded = clCreateProgramWithBinary(context, 1, &only, &size, &start, nullptr, Checked());
  for (cl_program each : {cl_program{program}, cl_program{loaded}})
    EXPECT_EQ(info_text(clGetKernelArgInfo, kernel_of(each, "k"), 0U, CL_KERNEL_ARG_NAME), "count");
}

TEST_F(Leniency, AVectorOfThreeMayBeGivenWithoutItsPadding) {
  const Memory out = zeros<cl_int>(1);
  run(kernel("kernel void k(global int* out, int3 v) { *out = v.x + v.y + v.z; }"), {1}, out,
      std::array<cl_int, 3>{1, 20, 300});
  EXPECT_THAT(read<cl_int>(out), ElementsAre(321));
}

TEST_F(Leniency, MapsForWritingMayOverlap) {
  const Memory values = buffer<cl_int>({1, 2, 3});
  const Kernel twice = kernel("kernel void k(global int* v) { v[get_global_id(0)] *= 2; }");
  run(twice, {3}, values);
  cl_int* first = map(values, CL_MAP_WRITE, 0, 8);
  first[1] = 10;
  cl_int* second = map(values, CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION, 4, 8);
  cl_int* none = map(values, CL_MAP_WRITE, 0, 0);
  second[1] = 20;
  EXPECT_EQ(info<cl_uint>(clGetMemObjectInfo, values, CL_MEM_MAP_COUNT), 3U);
  for (cl_int* pointer : {first, second, none}) unmap(values, pointer);
  run(twice, {3}, values);
  EXPECT_THAT(read<cl_int>(values), ElementsAre(4, 20, 40));
}

TEST_F(Leniency, PitchesThatAnImageDoesNotHaveAreIgnored) {
  const std::array<cl_int, 4> given{1, 2, 3, 4};
  const auto round_trip = [&](const cl_image_desc& shape, std::array<size_t, 3> region, size_t row, size_t slice) {
    const Memory pixels = image(shape);
    const std::array<size_t, 3> origin{};
    std::array<cl_int, 4> got{};
    check(clEnqueueWriteImage(queue, pixels, CL_TRUE, origin.data(), region.data(), row, slice, given.data(), 0,
                              nullptr, nullptr));
    check(clEnqueueReadImage(queue, pixels, CL_TRUE, origin.data(), region.data(), row, slice, got.data(), 0, nullptr,
                             nullptr));
    return got;
  };
  EXPECT_EQ(round_trip({CL_MEM_OBJECT_IMAGE2D, 2, 2}, {2, 2, 1}, 8, 16), given);
  EXPECT_EQ(round_trip({CL_MEM_OBJECT_IMAGE2D, 2, 2, 0, 0, 8, 16}, {2, 2, 1}, 0, 1), given);
  EXPECT_EQ(round_trip({CL_MEM_OBJECT_IMAGE1D, 4}, {4, 1, 1}, 1, 1), given);
}

TEST_F(Leniency, ARectanglesSlicesNeedNotBeWholeRowsNorItsSidesAlike) {
  const Memory values = buffer(tabulate<cl_char>(12, std::identity()));
  const std::array<size_t, 3> from{}, to{8, 0, 0}, region{1, 2, 2};
  check(clEnqueueCopyBufferRect(queue, values, values, from.data(), to.data(), region.data(), 2, 5, 1, 2, 0, nullptr,
                                nullptr));
  EXPECT_THAT(read<cl_char>(values), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 0, 2, 5, 7));
}

TEST_F(Leniency, ACpuTakesLargeAndDeepGroups) {
  if (!has_only_cpus()) GTEST_SKIP() << "the device has a GPU";
  const Kernel k = kernel(R"(kernel void k(global int* out) {
      local int shared[8192];
      const int size = get_local_size(0) * get_local_size(1) * get_local_size(2), id = get_local_linear_id();
      int own[16];
      for (int i = 0; i < 16; ++i) own[i] = id + i;
      shared[id] = id;
      barrier(CLK_LOCAL_MEM_FENCE);
      const int mirrored = shared[size - 1 - id];
      out[get_global_linear_id()] = work_group_reduce_add(1) + mirrored + own[id % 16] - id % 16;
    })",
                          "-cl-std=CL3.0");
  for (const std::vector<size_t>& local : {std::vector<size_t>{8192, 1, 1}, {64, 32, 1}, {1, 1, 256}, {3, 1, 2501}}) {
    const size_t items = local[0] * local[1] * local[2];
    const Memory out = zeros<cl_int>(2 * items);
    run(k, Range({2 * local[0], local[1], local[2]}, local), out);
    EXPECT_THAT(read<cl_int>(out), Each(2 * items - 1));
  }
}

TEST_F(Leniency, ACpuHas256KibOfLocalMemory) {
  if (!has_only_cpus()) GTEST_SKIP() << "the device has a GPU";
  const Memory out = zeros<cl_int>(256);
  run(kernel(R"(kernel void k(global int* out, local int* given) {
      local int own[1 << 15];
      const int id = get_local_id(0), last = (1 << 15) - 1;
      for (int i = id; i <= last; i += 64) own[i] = i + get_group_id(0), given[i] = -i - get_group_id(0) + 1;
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(0)] = own[last - id] + given[last - id];
    })"),
      Range({256}, {64}), out, LocalBytes{4 << 15});
  EXPECT_THAT(read<cl_int>(out), Each(1));
}

TEST_F(Leniency, AKernelWithABarrierAdvisesAGpusGroupAndTakesTheDevicesLargest) {
  const Kernel k = kernel("kernel void k(global int* v) { barrier(1); v[get_global_id(0)] = get_local_size(0); }");
  EXPECT_EQ(info<size_t>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_WORK_GROUP_SIZE), 256U);
  const auto most = device_info<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const Memory out = zeros<cl_int>(most);
  run(k, Range({most}, {most}), out);
  EXPECT_THAT(read<cl_int>(out), Each(static_cast<cl_int>(most)));
}

TEST_F(Leniency, AKernelsLargestGroupIsOneWhosePrivateMemoryFits) {
  const Kernel k = kernel("kernel void k(global int* v) { int a[1 << 21]; a[*v] = 1; barrier(1); *v = a[v[1]]; }");
  EXPECT_EQ(info<size_t>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_WORK_GROUP_SIZE), (1U << 30) / (4U << 21));
}

}  // namespace
}  // namespace heddle::conformance
