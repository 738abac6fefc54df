// Kernels on the CPU and two stand-in GPUs. Each test has a process of its own, since the machine is the process's.
#include "commands/launch_builder.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "commands/memory_work.h"
#include "platform/hardware.h"
#include "platform/platform.h"
#include "tests/rigs/process.h"
#include "tests/rigs/queue.h"

namespace heddle::platform {
namespace {

using namespace commands;
using runtime::Handle;
using runtime::NodeId;
using runtime::State;
using runtime::Task;
using testing::HasSubstr;
using Values = std::vector<std::uint32_t>;

constexpr std::size_t count = 1000;  // Not a whole number of work-groups.
constexpr std::size_t bytes = count * sizeof(std::uint32_t);

constexpr const char* source = R"(
  kernel void add(global uint* sum, global const uint* term) { sum[get_global_id(0)] += term[get_global_id(0)]; }
  kernel void stray(global uint* sum, global const uint* term) { sum[1 << 28] = *term; }
)";

// A program and a queue on the first device.
struct Job {
  static Ref<Handle> filled(std::uint32_t value) {
    const Values values(count, value);
    return Handle::allocate_copy(std::as_bytes(std::span(values)));
  }

  Ref<Task> run(std::string_view name, Handle& sum, Handle& term, std::uint64_t group_size = 64) {
    const auto kernels = program->executable().kernels();
    const auto info = std::ranges::find(kernels, name, &compiler::KernelInfo::name);
    const compiler::LaunchHeader header{.global_size = {count, 1, 1},
                                        .local_size = {group_size, 1, 1},
                                        .group_count = {(count + group_size - 1) / group_size, 1, 1}};
    LaunchBuilder launch(*program, compiler::KernelId{static_cast<std::uint32_t>(info - kernels.begin())});
    launch.bind(0, {{sum, 0}, bytes});
    launch.bind(1, {{term, 0}, bytes});
    launch.set_range(header);
    return queue.submit(std::move(launch).build());
  }

  // Empty if it fails.
  Values read(Handle& handle) const {
    Values values(count);
    const State state = runtime().wait(*queue.submit(copy({handle, 0}, Location(values.data()), bytes)));
    return state == State::complete ? values : Values{};
  }

  Ref<Program> program = make_program(
      compiler::compiler().load(compiler::compiler().compile(source, "-cl-std=CL3.0", {}).product).product);
  TestQueue queue = TestQueue(runtime(), devices().front().workers);
};

NodeId node_of(const Ref<Task>& task) {
  EXPECT_EQ(runtime().wait(*task), State::complete);
  return task->ran_on();
}

TEST(Launch, OneQueuesKernelsRunOnTheCpuAndTwoGpusAndMoveOnlyWhatTheyNeed) {
  // Where the default policy puts so small a task depends on how long earlier ones took.
  in_new_process({{"STANDIN_GPUS", "2"}, {"HEDDLE_SCHEDULER", "random"}, {"HEDDLE_SPLIT", "never"}}, [] {
    Job job;
    const Ref<Handle> term = Job::filled(100);
    std::array<std::size_t, 3> tasks_by_node{};
    for (std::uint32_t value = 0; std::ranges::min(tasks_by_node) < 2; ++value) {
      ASSERT_LT(value, 200);
      const Ref<Handle> sum = Job::filled(value);
      ++tasks_by_node.at(node_of(job.run("add", *sum, *term)).index());
      for (int again = 0; again < 2; ++again) EXPECT_EQ(job.read(*sum), Values(count, 100 + value));
    }
    EXPECT_EQ(job.read(*term), Values(count, 100));
    for (const std::size_t gpu : {1U, 2U}) {
      EXPECT_EQ(runtime().pipeline().statistics()[gpu].tasks, tasks_by_node[gpu]);
      EXPECT_EQ(
          runtime().pipeline().statistics()[gpu].bytes_in + runtime().pipeline().statistics()[gpu].bytes_from_peers,
          (tasks_by_node[gpu] + 1) * bytes);
      EXPECT_EQ(runtime().pipeline().statistics()[gpu].bytes_out, tasks_by_node[gpu] * bytes);
    }
  });
}

TEST(Launch, AChainStaysOnOneOfTwoLikeGpusAndMovesItsDataOnceEachWay) {
  in_new_process({{"HEDDLE_DEVICES", "cuda"}, {"STANDIN_GPUS", "2"}, {"HEDDLE_SPLIT", "never"}}, [] {
    Job job;
    const Ref<Handle> term = Job::filled(3);
    const Ref<Handle> sum = Handle::allocate(bytes);
    const Ref<Handle> result = Handle::allocate(bytes);
    job.queue.submit(fill({{*sum, 0}, bytes}, std::array{std::byte{0}}));
    for (int step = 0; step < 10; ++step) job.run("add", *sum, *term);
    job.queue.submit(copy({*sum, 0}, {*result, 0}, bytes));
    EXPECT_EQ(job.read(*result), Values(count, 30));
    EXPECT_EQ(runtime().pipeline().statistics()[1].tasks, 12);
    EXPECT_EQ(runtime().pipeline().statistics()[1].bytes_in, bytes);
    EXPECT_EQ(runtime().pipeline().statistics()[1].bytes_out, bytes);
  });
}

TEST(Launch, APointerFindsItsHandleAndGoesToTheGpuUnlessTheProgramSharesItsContents) {
  in_new_process({{"HEDDLE_DEVICES", "cuda"}}, [] {
    Job job;
    runtime::AddressRegistry registry;
    for (const bool is_shared : {false, true}) {
      const Ref<Handle> sum = Job::filled(4);
      registry.add({sum, {{*sum, 0}, bytes}, is_shared});
      LaunchBuilder launch(*job.program, {});
      for (const std::size_t argument : {0U, 1U}) launch.bind_pointer(argument, sum->host(), registry);
      launch.set_range({.global_size = {count, 1, 1}, .group_count = {count, 1, 1}});
      const Ref<Launch> built = std::move(launch).build();
      EXPECT_FALSE(built->traits.is_fence);
      EXPECT_EQ(node_of(job.queue.submit(built)), NodeId{is_shared ? 0U : 1U});
      EXPECT_EQ(job.read(*sum), Values(count, 8));
    }
  });
}

TEST(Launch, AJobOfFourTimesTheGpusMemoryRunsOnIt) {
  in_new_process({{"HEDDLE_DEVICES", "cuda"}, {"STANDIN_MEMORY", "16k"}}, [] {
    Job job;
    std::vector<Ref<Handle>> arrays(16);
    for (Ref<Handle>& array : arrays) array = Job::filled(1);
    for (int pass = 0; pass < 2; ++pass)
      for (std::size_t index = 1; index < arrays.size(); ++index) job.run("add", *arrays[index], *arrays[index - 1]);
    EXPECT_EQ(job.read(*arrays.back()), Values(count, 16 * 17 / 2));
    EXPECT_EQ(runtime().pipeline().statistics()[1].tasks, 30);
  });
}

TEST(Launch, TheCpuTakesWhatTheGpuCannot) {
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
           {"STANDIN_MEMORY", "5k"}, {"STANDIN_FAIL", "cuLibraryLoadData:1:222"}}) {
    in_new_process({{"HEDDLE_DEVICES", "cuda"}, {name, value}}, [] {
      Job job;
      const Ref<Handle> sum = Job::filled(1);
      EXPECT_EQ(node_of(job.run("add", *sum, *Job::filled(2), 500)), runtime::host_node);
      EXPECT_EQ(job.read(*sum), Values(count, 3));
    });
  }
}

TEST(Launch, AFaultRetiresTheGpuAndWhatOnlyItHeldIsLostNotStale) {
  in_new_process({{"HEDDLE_DEVICES", "cuda"}}, [] {
    Job job;
    const Ref<Handle> sum = Job::filled(1);
    const Ref<Handle> term = Job::filled(2);
    runtime().wait(*job.run("add", *sum, *term));
    const Ref<Task> stray = job.run("stray", *Job::filled(0), *term);
    ASSERT_EQ(runtime().wait(*stray), State::failed);
    EXPECT_THAT(stray->failure().message, HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
    const Ref<Task> reader = job.run("add", *term, *sum);
    ASSERT_EQ(runtime().wait(*reader), State::failed);
    EXPECT_THAT(reader->failure().message, HasSubstr("data held only by cuda0 is lost"));
    job.queue.submit(fill({{*sum, 0}, bytes}, std::array{std::byte{0}}));
    EXPECT_EQ(node_of(job.run("add", *sum, *term)), runtime::host_node);
    EXPECT_EQ(job.read(*sum), Values(count, 2));
  });
}

TEST(Launch, AnExitHandlerOlderThanTheDriverStillGetsItsResults) {
  in_new_process({{"HEDDLE_DEVICES", "cuda"}}, [] {
    static Job* job = nullptr;
    static Handle* sum = nullptr;
    std::atexit([] {
      job->run("add", *sum, *sum);
      if (job->read(*sum) != Values(count, 4)) _exit(1);
    });
    job = new Job;
    sum = Job::filled(1).detach();
    EXPECT_EQ(node_of(job->run("add", *sum, *sum)), NodeId{1});
  });
}

TEST(Launch, AForkedChildCanWorkIfTheParentWasIdleAndIsOtherwiseRefused) {
  for (const std::string choice : {"cpu", "cuda"}) {
    in_new_process({{"HEDDLE_DEVICES", choice}}, [&] {
      Job job;
      const Ref<Handle> sum = Job::filled(1);
      runtime().wait(*job.run("add", *sum, *sum));
      in_new_process({}, [&] {
        if (choice == "cuda") {
          EXPECT_THROW(job.read(*sum), std::runtime_error);
        } else {
          job.queue.submit(host_function([] {}));
          EXPECT_EQ(job.read(*sum), Values(count, 2));
        }
      });
      EXPECT_EQ(job.read(*sum), Values(count, 2));
    });
  }
}

TEST(Policy, IsNamedInAnyCaseAndAnUnknownNameIsComplainedOf) {
  in_new_process({{"HEDDLE_SCHEDULER", "Work-Stealing\r"}}, [] {
    EXPECT_TRUE(policy().steals);
    EXPECT_EQ(complaint_about_policy(), std::nullopt);
  });
  in_new_process({{"HEDDLE_SCHEDULER", "fastest"}}, [] {
    EXPECT_EQ(policy().name, "earliest-finish");
    EXPECT_THAT(complaint_about_policy(), testing::Optional(HasSubstr("'fastest' is not known")));
  });
}

TEST(Devices, TheSettingChoosesHowWorkersAreGrouped) {
  const std::map<std::string, std::vector<unsigned long>> nodes_by_choice{
      {"machine", {0b111}}, {"separate", {0b001, 0b010, 0b100}}, {"cpu", {0b001}}, {"cuda", {0b110}}};
  for (const auto& [choice, expected] : nodes_by_choice) {
    in_new_process({{"STANDIN_GPUS", "2"}, {"HEDDLE_DEVICES", choice}}, [&] {
      std::vector<unsigned long> nodes;
      for (const Device& device : devices()) nodes.push_back(device.workers.nodes.to_ulong());
      EXPECT_EQ(nodes, expected);
    });
  }
  in_new_process({{"STANDIN_GPUS", "0"}, {"HEDDLE_DEVICES", "cuda"}}, [] { EXPECT_TRUE(devices().empty()); });
}

}  // namespace
}  // namespace heddle::platform
