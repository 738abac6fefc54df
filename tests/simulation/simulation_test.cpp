// Placement as a whole. Times are virtual, so these tests do not depend on the machine that runs them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/simulation/catalogue.h"
#include "tests/simulation/heft.h"
#include "tests/simulation/simulator.h"

namespace heddle::simulation {
namespace {

using namespace std::chrono_literals;
using enum runtime::Mode;
using runtime::NodeId;

constexpr runtime::NodeSet one_gpu = 0b10;
constexpr std::uint64_t mebibyte = 1 << 20;
constexpr double flops_a_millisecond = 7e9;  // On a GPU.

// Each updates a buffer of its own.
Job independent(int tasks, std::uint64_t bytes, const Step& like) {
  Job job;
  for (int task = 0; task < tasks; ++task) job.steps.emplace_back(like).uses = {{job.add_buffer(bytes), update}};
  return job;
}

TEST(Heft, OverlapsTransfersWithWorkAndUsesEveryGpu) {
  const Job job = independent(4, 12'000'000, {.kernel = "k", .flops = 2 * flops_a_millisecond});
  EXPECT_EQ(heft_makespan(like_gpus(1, 2), job), 1ms + link_latency + 2 * (2ms + kernel_overhead));
}

TEST(Placement, IsNearHeftAndNeverMuchBehindTheBestDevice) {
  for (const Machine& machine : machines()) {
    for (const Job& job : jobs()) {
      const auto [to_heft, to_best_device] = compare(machine, job);
      EXPECT_LE(to_heft, 1.15) << job.name << " on " << machine.name;
      EXPECT_LE(to_best_device, 1.05) << job.name << " on " << machine.name;
    }
  }
}

TEST(Placement, AShortIterationIsNotMuchBehindTheBestDeviceEither) {
  for (const int steps : {1, 3, 10, 30})
    EXPECT_LE(compare(like_gpus(4, 1), stencil(steps)).to_best_device, 1.05) << steps;
}

TEST(Placement, SplitsLaunchesOverFourGpus) {
  EXPECT_GE(speed_up_on_four(stencil()), 3.4);
  EXPECT_GE(speed_up_on_four(matrix_product()), 3.4);
}

TEST(Placement, AFirstRunTriesTheSlowCpuOnAFewSlabsAndThenUsesAllTheGpus) {
  const Machine machine = like_gpus(64, 4);
  EXPECT_LE(Simulator(machine, {}).run(matrix_product()).makespan,
            Simulator(machine, {one_gpu}).run(matrix_product()).makespan / 2);
}

TEST(Placement, AnIterationKeepsItsCutAndMovesOnlyHalos) {
  constexpr std::uint64_t side = 16384;
  Machine machine = like_gpus(4, 4);
  const auto bytes_in = [&](int steps) {
    std::uint64_t bytes = 0;
    for (const auto& gpu : Simulator(machine, {0b11110}).run_once_learned(stencil(steps, side)).workers)
      bytes += gpu.bytes_in;
    return bytes;
  };
  // With room for both grids, and for little more than a GPU's own share of them.
  for (const std::uint64_t memory : {8192 * mebibyte, 1200 * mebibyte, 700 * mebibyte}) {
    for (Gpu& gpu : machine.gpus) gpu.memory_bytes = memory;
    EXPECT_EQ(bytes_in(200) - bytes_in(100), side * sizeof(float) * 2 * 3 * 100) << memory;
  }
}

TEST(Placement, ALongTaskThatCannotBeCutIsNotGambledOnTheCpu) {
  Job job = independent(1, 1024, {.kernel = "k", .flops = 100 * flops_a_millisecond});
  job.steps.resize(5, job.steps[0]);
  Simulator simulator(like_gpus(4, 1), {});
  simulator.run(job, one_gpu);
  EXPECT_LE(simulator.run(job).makespan, 600ms);
}

TEST(Placement, AChainOfShortKernelsDoesNotWaitForTheHost) {
  Job job = independent(1, 1024, {.kernel = "k", .flops = flops_a_millisecond / 100});
  job.steps.resize(1000, job.steps[0]);
  EXPECT_LE(Simulator(like_gpus(4, 2), {}).run_once_learned(job).makespan, 1000 * (10us + kernel_overhead) * 1.05);
}

TEST(Placement, InputsArriveWhileEarlierTasksRun) {
  const Job job = independent(50, 12'000'000, {.kernel = "k", .flops = flops_a_millisecond});
  EXPECT_LE(Simulator(like_gpus(4, 1), {one_gpu}).run(job).makespan, 51ms * 1.05);
}

TEST(Placement, AnUrgentTaskPassesThoseThatWait) {
  // What follows the last task takes as long on the CPU as all the others do on the GPU.
  Job job = independent(50, 1024, {.kernel = "k", .flops = flops_a_millisecond});
  job.steps.push_back({.kernel = "serial", .uses = job.steps.back().uses, .flops = 50e6 * 30, .gpu_efficiency = 1e-6});
  job.has_one_core_tasks = true;
  Simulator simulator(like_gpus(1, 1), {});
  EXPECT_GE(simulator.run_once_learned(job).makespan, 95ms);
  job.steps[49].priority = 1;
  EXPECT_LE(simulator.run(job).makespan, 60ms);
}

TEST(Placement, ALaunchLargerThanTheGpuRunsOnItInTurns) {
  Machine machine = like_gpus(4, 1);
  machine.gpus[0].memory_bytes = 512 * mebibyte;
  const Outcome outcome = Simulator(machine, {one_gpu}).run(stencil(1));
  EXPECT_EQ(outcome.nodes[0], NodeId{1});
  EXPECT_LE(outcome.workers[1].bytes_in, 1030 * mebibyte);
  EXPECT_EQ(outcome.workers[1].bytes_out, 1024 * mebibyte);
}

TEST(Hosts, LargeJobsScale) {
  EXPECT_GE(speed_up_on_hosts(stencil_in_place(20, 131072), 8), 7);
  EXPECT_GE(speed_up_on_hosts(matrix_product(131072), 64), 25);
  EXPECT_GE(speed_up_on_hosts(bag(256, 100ms, mebibyte), 16), 13);
}

TEST(Hosts, WorkTooSmallToRepayTheNetworkStaysAtHome) {
  for (const Job& job : {stencil(10, 1024), stencil(3, 16384), vector_sum(), bag(1, 100us, 4096)}) {
    const Outcome outcome = Simulator(like_hosts(4), {}).run_once_learned(job);
    EXPECT_EQ(outcome.workers[0].tasks, job.steps.size()) << job.name;
  }
}

TEST(Hosts, ABagThatWouldSwampThisHostsLinkIsNoSlowerThanAtHome) {
  EXPECT_GE(speed_up_on_hosts(bag(200, 10ms, 128 * mebibyte), 16), 1);
}

TEST(Hosts, AChainOnOneHostPaysForNoRoundTripButTheFirst) {
  const Machine machine = like_hosts(2);
  Job job = bag(1, 100us, 4096);
  job.steps.assign(500, Step(job.steps.front()));
  ASSERT_GT(machine.gpus[0].remote->round_trip, 200us);
  EXPECT_LE(Simulator(machine, {0b10}).run_once_learned(job).makespan, 500 * 115us);
}

TEST(Hosts, WhatAllNeedIsSentFromHomeOnlyAFewTimes) {
  const Job job = matrix_product(131072);
  std::uint64_t from_home = 0;
  for (const auto& worker : Simulator(like_hosts(32), {}).run_once_learned(job).workers) from_home += worker.bytes_in;
  EXPECT_LE(from_home, 7 * job.buffer_bytes[0]);
}

TEST(WorkStealing, KeepsEveryNodeBusyWithNothingLearned) {
  const Job job = independent(200, 1024, {.kernel = "k", .flops = flops_a_millisecond});
  const Outcome outcome = Simulator(like_gpus(128, 3), {.policy = "work-stealing"}).run(job);
  for (const auto& worker : outcome.workers) EXPECT_GE(worker.tasks, 25);
  EXPECT_LE(outcome.makespan, 60ms);
}

TEST(Repeatable, PlacesAlikeWhateverTheTimes) {
  const auto nodes = [](std::string_view policy, std::uint32_t seed, double link_rate) {
    Machine machine = like_gpus(8, 3);
    machine.link_rate = link_rate;
    return Simulator(machine, {.policy = policy, .seed = seed}).run(cholesky(8)).nodes;
  };
  EXPECT_NE(nodes("earliest-finish", 1, 12), nodes("earliest-finish", 2, 3));
  EXPECT_EQ(nodes("repeatable", 1, 12), nodes("repeatable", 2, 3));
  EXPECT_THAT(nodes("repeatable", 1, 12), testing::IsSupersetOf({NodeId{1}, NodeId{2}, NodeId{3}}));
}

}  // namespace
}  // namespace heddle::simulation
