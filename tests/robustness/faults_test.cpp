// Memory runs out, the disk fills, the process is killed, and others may write the cache.
#include "tests/robustness/faults.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;

constexpr const char* add_source = "kernel void k(global int* v, int n) { v[get_global_id(0)] += n; }";

class Allocation : public Fixture {
 protected:
  void SetUp() override {
    if (!can_fail_allocations) GTEST_SKIP() << "a sanitizer owns malloc";
    // glibc aborts if it cannot allocate a library's thread-local variables, which it does at their first use.
    run(kernel(add_source), {1}, zeros<cl_int>(1), 1);
    check(clFinish(queue));
  }

  // Makes the call again and again, failing its first allocation, then its second, until it needs no more.
  void at_each_allocation(const char* name, const std::function<cl_int()>& call) const {
    for (long allowed = 0;; ++allowed) {
      SCOPED_TRACE(fmt::format("{}, after {} allocations", name, allowed));
      allocations_left = allowed;
      const cl_int status = call();
      const bool none_failed = std::exchange(allocations_left, -1) >= 0;
      check(clFinish(queue));
      if (none_failed) return check(status);
      EXPECT_THAT(status, AnyOf(CL_SUCCESS, CL_OUT_OF_HOST_MEMORY, CL_MEM_OBJECT_ALLOCATION_FAILURE));
    }
  }

  // For a call that makes an object, which is released at once.
  template <class Owner, class Call, class... Arguments>
  void at_each_allocation_of(const char* name, Call call, const Arguments&... arguments) const {
    at_each_allocation(name, [&] {
      cl_int status = CL_SUCCESS;
      const Owner made = call(arguments..., &status);
      return status;
    });
  }
};

TEST_F(Allocation, AnObjectThatCannotBeMadeLeavesTheContextWorking) {
  const Program program = build(add_source);
  const Memory values = zeros<cl_int>(1024);
  cl_device_id only = device();
  const char* source = add_source;
  const cl_buffer_region region{0, 64};
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 8, 8};
  const cl_mem_flags none = 0;
  at_each_allocation_of<Context>("context", clCreateContext, nullptr, 1U, &only, nullptr, nullptr);
  at_each_allocation_of<Queue>("queue", clCreateCommandQueueWithProperties, context, only, nullptr);
  at_each_allocation_of<Memory>("buffer", clCreateBuffer, context, none, 64U, nullptr);
  at_each_allocation_of<Memory>("sub-buffer", clCreateSubBuffer, values, none, cl_uint{CL_BUFFER_CREATE_TYPE_REGION},
                                &region);
  at_each_allocation_of<Memory>("image", clCreateImage, context, none, &format, &shape, nullptr);
  at_each_allocation_of<Program>("program", clCreateProgramWithSource, context, 1U, &source, nullptr);
  at_each_allocation_of<Kernel>("kernel", clCreateKernel, program, "k");
  at_each_allocation_of<Event>("user event", clCreateUserEvent, context);
  at_each_allocation("build", [&] { return clBuildProgram(program, 0, nullptr, "", nullptr, nullptr); });
  run(kernel_of(program, "k"), {1024}, values, 3);
  EXPECT_THAT(read<cl_int>(values), Each(3));
}

TEST_F(Allocation, ACommandRunsOnceOrReportsThatItHasNot) {
  const Kernel add = kernel(add_source);
  const Memory values = zeros<cl_int>(64), copy = zeros<cl_int>(64);
  run(add, {64}, values, 1);
  check(clFinish(queue));
  cl_int added = 1;
  // With the gate shut, each command is queued behind one that it conflicts with.
  for (const bool is_held : {false, true}) {
    at_each_allocation("launch", [&] {
      const long allowed = std::exchange(allocations_left, -1);
      const Event gate = user_event();
      if (!is_held) complete(gate);
      const Event first = launch(queue, add, {64}, {gate});
      const size_t items = 64;
      Event event;
      allocations_left = allowed;
      cl_int status = clEnqueueNDRangeKernel(queue, add, 1, nullptr, &items, nullptr, 1, first.list(), event.out());
      const long left = std::exchange(allocations_left, -1);
      if (is_held) complete(gate);
      check(clFinish(queue));
      if (status == CL_SUCCESS) status = status_of(event);
      added += status == CL_SUCCESS ? 2 : 1;
      EXPECT_THAT(read<cl_int>(values), Each(added));
      added = read<cl_int>(values).front();
      allocations_left = left;
      return status;
    });
  }
  std::array<cl_int, 64> host{};
  const cl_int zero = 0;
  at_each_allocation("fill", [&] { return clEnqueueFillBuffer(queue, copy, &zero, 4, 0, 256, 0, nullptr, nullptr); });
  at_each_allocation("copy", [&] { return clEnqueueCopyBuffer(queue, values, copy, 0, 0, 256, 0, nullptr, nullptr); });
  at_each_allocation("barrier", [&] { return clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr); });
  at_each_allocation(
      "read", [&] { return clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, 256, host.data(), 0, nullptr, nullptr); });
  EXPECT_THAT(host, Each(added));
}

TEST_F(Allocation, WhatTheSystemRefusesIsAnErrorCodeAndNoCommandIsLost) {
  const auto program = [] {
    mallopt(M_ARENA_MAX, 1);  // Or each thread's heap has 64 MiB that the limit does not see being used.
    const Session session;
    const Kernel add = session.kernel(add_source);
    const Memory values = session.zeros<cl_int>(1);
    session.run(add, {1}, values, 1);
    check(clFinish(session.queue));
    const size_t bytes = std::min<cl_ulong>(device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), 1 << 30);
    const rlim_t in_use = std::stoul(contents("/proc/self/statm")) * static_cast<rlim_t>(getpagesize());
    rlimit usual{};
    getrlimit(RLIMIT_AS, &usual);
    const rlimit limit{in_use + (16 << 20), usual.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    EXPECT_THAT(error_of(clCreateBuffer, session.context, 0, bytes, nullptr),
                AnyOf(CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY));
    EXPECT_EQ(clSVMAlloc(session.context, 0, bytes, 0), nullptr);

    const Event gate = session.user_event();
    const size_t one = 1;
    cl_int launches = 1, status = CL_SUCCESS;
    while ((status = clEnqueueNDRangeKernel(session.queue, add, 1, nullptr, &one, nullptr, 1, gate.list(), nullptr)) ==
           CL_SUCCESS)
      ++launches;
    EXPECT_EQ(status, CL_OUT_OF_HOST_MEMORY);
    complete(gate);
    check(clFinish(session.queue));
    ASSERT_EQ(setrlimit(RLIMIT_AS, &usual), 0);
    EXPECT_THAT(session.read<cl_int>(values), ElementsAre(launches));
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

// Each test runs in a new process, which makes no OpenCL call itself, and forks one for each use of the cache.
class CacheFolder {
 public:
  CacheFolder() {
    setenv("XDG_CACHE_HOME", home_.c_str(), 1);
    setenv("HEDDLE_CACHE", "1", 1);
  }
  ~CacheFolder() { fs::remove_all(home_); }

  // Builds and runs a kernel, and gives the process's status, which is 0 if the result was right.
  static int use(WriteFault fault = WriteFault::none, long writes = 0) {
    const pid_t child = fork();
    if (child == 0) {
      write_fault = fault;
      writes_left = writes;
      const Session session;
      const Memory value = session.zeros<cl_int>(1);
      session.run(session.kernel(add_source), {1}, value, 7);
      _exit(session.read<cl_int>(value).front() == 7 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }
  // A run that finds all that it needs writes nothing.
  static bool is_used() { return use(WriteFault::killed) == 0; }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const fs::path& file : fs::directory_iterator(path))
      if (file.extension() != ".timestamp") found.push_back(file);
    return found;
  }

 private:
  const fs::path home_ = testing::TempDir() + fmt::format("heddle faults {}", getpid());

 public:
  const fs::path path = home_ / "heddle";
};

TEST(Cache, AProcessKilledInAnyOfItsWritesDoesNoHarm) {
  const auto program = [] {
    long writes = 0;
    for (;; ++writes) {
      const CacheFolder cache;
      const int status = CacheFolder::use(WriteFault::killed, writes);
      if (status == 0) break;
      ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
      EXPECT_EQ(CacheFolder::use(), 0);
      EXPECT_TRUE(CacheFolder::is_used());
    }
    EXPECT_GE(writes, 3);
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

TEST(Cache, AFullDiskCostsOnlyTheCacheAndIsLeftClean) {
  const auto program = [] {
    const CacheFolder cache;
    EXPECT_EQ(CacheFolder::use(WriteFault::disk_full), 0);
    EXPECT_THAT(cache.entries(), testing::IsEmpty());
    EXPECT_EQ(CacheFolder::use(), 0);
    EXPECT_TRUE(CacheFolder::is_used());
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

TEST(Cache, ItIsPrivateAndWhatOthersCanWriteIsNotUsed) {
  const auto program = [] {
    const CacheFolder cache;
    umask(0);
    EXPECT_EQ(CacheFolder::use(), 0);
    EXPECT_EQ(fs::status(cache.path).permissions(), fs::perms::owner_all);
    for (const fs::path& entry : cache.entries()) {
      EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
      fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
    }
    EXPECT_FALSE(CacheFolder::is_used());
    EXPECT_EQ(CacheFolder::use(), 0);

    // Nor is anything written to such a folder.
    for (const fs::perms other : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(cache.path, fs::perms::owner_all | other);
      for (const fs::path& entry : cache.entries()) fs::remove(entry);
      EXPECT_EQ(CacheFolder::use(), 0);
      EXPECT_THAT(cache.entries(), testing::IsEmpty());
    }
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

}  // namespace
}  // namespace heddle::robustness
