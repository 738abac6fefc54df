// Building programs: sources, options, logs, separate compilation and binaries.
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <thread>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Programs : public Fixture {
 public:
  // What one work-item of kernel `k` stores.
  cl_int result_of(cl_program program) const {
    const Memory out = zeros<cl_int>(1);
    run(kernel_of(program, "k"), {1}, out);
    return read<cl_int>(out).front();
  }

  Program compile(const std::string& source, const Program& header = nullptr) const {
    Program program = from_source(source);
    const char* name = "folder/shared.h";
    const bool has_header = header != nullptr;
    check(clCompileProgram(program, 0, nullptr, "", has_header, has_header ? header.list() : nullptr,
                           has_header ? &name : nullptr, nullptr, nullptr));
    return program;
  }
  Program link(const std::vector<cl_program>& inputs, const char* options, cl_int* status) const {
    return clLinkProgram(context, 0, nullptr, options, static_cast<cl_uint>(inputs.size()), inputs.data(), nullptr,
                         nullptr, status);
  }

  static std::vector<unsigned char> binary_of(cl_program program) {
    std::vector<unsigned char> bytes(info<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    unsigned char* start = bytes.data();
    check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start), nullptr));
    return bytes;
  }
  Program from_binary(const std::vector<unsigned char>& bytes, cl_int* status) const {
    cl_device_id only = device();
    const size_t size = bytes.size();
    const unsigned char* start = bytes.data();
    return clCreateProgramWithBinary(context, 1, &only, &size, &start, nullptr, status);
  }
};

cl_int try_build(cl_program program) { return clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr); }

template <class T>
T build_info(cl_program program, cl_program_build_info name) {
  return info<T>(clGetProgramBuildInfo, program, device(), name);
}

TEST_F(Programs, TheLogOfAFailedBuildHasTheUsersLineNumber) {
  const Program program = from_source("kernel void k(global int* v) {\r\n  *v = 1;\r\n  *v = missing;\r\n}");
  EXPECT_EQ(try_build(program), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_EQ(build_info<cl_build_status>(program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
  EXPECT_THAT(build_log(program), testing::AllOf(HasSubstr(":3:"), HasSubstr("missing")));
}

TEST_F(Programs, ASourceMayHaveAByteOrderMarkCrlfAndLatin1) {
  EXPECT_EQ(
      result_of(build("\xef\xbb\xbf#define N \\\r\n 7\r\n// caf\xe9\r\nkernel void k(global int* v) { *v = N; }")), 7);
}

TEST_F(Programs, StringsAreJoinedByTheirLengths) {
  const char* strings[] = {"kernel void k(global int* v) { *v = 1999", "2; }"};
  const size_t lengths[] = {std::strlen(strings[0]) - 3, 0};
  const Program program = clCreateProgramWithSource(context, 2, strings, lengths, Checked());
  EXPECT_EQ(info_text(clGetProgramInfo, program, CL_PROGRAM_SOURCE), "kernel void k(global int* v) { *v = 12; }");
  check(try_build(program));
  EXPECT_EQ(result_of(program), 12);
}

TEST_F(Programs, OptionsTakeDefinitionsAndQuotedFolders) {
  const std::filesystem::path folder = fmt::format("{}heddle {} -D x", testing::TempDir(), getpid());
  std::filesystem::create_directory(folder);
  const std::string options = fmt::format("  -D A=100 -I \"{}\"  -DB=(4*5) -cl-mad-enable ", folder.string());
  for (const int digit : {3, 4}) {  // The header changes between equal builds.
    std::ofstream(folder / "digit.h") << "#define C " << digit;
    const Program program = build("#include \"digit.h\"\nkernel void k(global int* v) { *v = A + B + C; }", options);
    EXPECT_EQ(result_of(program), 120 + digit);
    EXPECT_EQ(info_text(clGetProgramBuildInfo, program, device(), CL_PROGRAM_BUILD_OPTIONS), options);
  }
  std::filesystem::remove_all(folder);
}

TEST_F(Programs, ARebuildReplacesTheKernelsAndCallsItsCallback) {
  SKIP_BY_WAY_OF_SPIRV("the options are for source");
  const Program program = build("kernel void k(global int* v) { *v = N; } kernel void other() {}", "-D N=1");
  const Event built = user_event();
  const auto notify = [](cl_program, void* event) { complete(static_cast<cl_event>(event)); };
  check(clBuildProgram(program, 0, nullptr, "-D N=2", notify, built));
  wait(built);
  EXPECT_EQ(result_of(program), 2);
  EXPECT_THAT(info_text(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), testing::AnyOf("k;other", "other;k"));
}

TEST_F(Programs, UnitsLinkThroughALibraryAndKeepTheirStaticFunctionsApart) {
  const Program header = from_source("extern constant int base; int outer(void);");
  const Program provider = compile(R"(#include "folder/shared.h"
    constant int base = 100;
    static int own(void) { return 20; }
    int outer(void) { barrier(CLK_LOCAL_MEM_FENCE); return own(); })",
                                   header);
  const Program user = compile(R"(#include "folder/shared.h"
    static int own(void) { return 3; }
    kernel void k(global int* v) { *v = base + outer() + own(); })",
                               header);
  const Program library = from_binary(binary_of(link({provider}, "-create-library", Checked())), Checked());
  EXPECT_EQ(build_info<cl_uint>(user, CL_PROGRAM_BINARY_TYPE), cl_uint{CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT});
  EXPECT_EQ(build_info<cl_uint>(library, CL_PROGRAM_BINARY_TYPE), cl_uint{CL_PROGRAM_BINARY_TYPE_LIBRARY});
  EXPECT_EQ(result_of(link({user, library}, "", Checked())), 123);
}

TEST_F(Programs, AnUndefinedFunctionFailsTheBuildOrTheLinkAndIsNamed) {
  const std::string source = "int nowhere(int); kernel void k(global int* v) { *v = nowhere(*v); }";
  const Program whole = from_source(source);
  EXPECT_EQ(try_build(whole), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(build_log(whole), HasSubstr("nowhere"));
  cl_int status = CL_SUCCESS;
  const Program linked = link({compile(source)}, "", &status);
  EXPECT_EQ(status, CL_LINK_PROGRAM_FAILURE);
  EXPECT_THAT(build_log(linked), HasSubstr("nowhere"));
  EXPECT_EQ(error_of(clCreateKernel, linked, "k"), CL_INVALID_PROGRAM_EXECUTABLE);
}

TEST_F(Programs, ABinaryLoadsInAnotherContextAgainAndAgain) {
  Program program = build(R"(kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global int* v) {
    local int n;
    n = 41;
    barrier(CLK_LOCAL_MEM_FENCE);
    *v = n + 1;
  })");
  for (int generation = 0; generation < 2; ++generation) {
    context = context_of({device()});
    queue = new_queue();
    program = from_binary(binary_of(program), Checked());
    check(try_build(program));
    EXPECT_EQ(result_of(program), 42);
    EXPECT_THAT(info_list<size_t>(clGetKernelWorkGroupInfo, kernel_of(program, "k"), device(),
                                  CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
                ElementsAre(1, 1, 1));
  }
}

TEST_F(Programs, OnHeddleAnExecutableBinaryNeedsNoBuild) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  EXPECT_EQ(result_of(from_binary(binary_of(build("kernel void k(global int* v) { *v = 5; }")), Checked())), 5);
}

TEST_F(Programs, AForeignBinaryIsInvalid) {
  cl_int status = CL_SUCCESS;
  EXPECT_EQ(from_binary(std::vector<unsigned char>(100, 'x'), &status), nullptr);
  EXPECT_EQ(status, CL_INVALID_BINARY);
}

TEST_F(Programs, ThreadsFirstRunTheKernelsOfOneProgramAtOnce) {
  constexpr int count = 6;
  std::string source = "constant int table[] = {0, 1, 4, 9, 16, 25};";
  for (int i = 0; i < count; ++i)
    source += fmt::format("kernel void k{0}(global int* v) {{ v[{0}] = table[v[{0}] + {0}]; }}", i);
  const Program program = build(source);
  const Memory values = zeros<cl_int>(count);
  std::vector<std::jthread> threads(count);
  for (size_t i = 0; i < threads.size(); ++i)
    threads[i] = std::jthread([&, i] { run(kernel_of(program, fmt::format("k{}", i)), {1}, values); });
  threads.clear();
  EXPECT_THAT(read<cl_int>(values), ElementsAre(0, 1, 4, 9, 16, 25));
}

TEST_F(Programs, ThreadsBuildAndRunAtOnce) {
  std::vector<cl_int> results(4);
  std::vector<std::jthread> threads(results.size());
  for (size_t i = 0; i < threads.size(); ++i)
    threads[i] = std::jthread([&, i] {
      results[i] = result_of(build("kernel void k(global int* v) { *v = N; }", fmt::format("-D N={}", 1 + i / 2)));
    });
  threads.clear();
  EXPECT_THAT(results, ElementsAre(1, 1, 2, 2));
}

}  // namespace
}  // namespace heddle::conformance
