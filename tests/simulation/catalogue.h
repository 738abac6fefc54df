// The machines and jobs that placement is judged on, and the comparisons that are made.
#pragma once

#include <vector>

#include "tests/simulation/description.h"

namespace heddle::simulation {

// GPUs of 7 TFLOP/s and 800 GB/s, with 32 GiB.
Machine like_gpus(std::uint32_t cores, std::size_t gpus, double peer_rate = 0);
std::vector<Machine> machines();
// Of 32 cores and 256 GiB each, on 25 Gb/s Ethernet.
Machine like_hosts(std::uint32_t hosts);

Job cholesky(std::uint32_t tiles = 16, std::uint64_t tile_side = 2048);
Job pipeline();
Job stencil(int steps = 200, std::uint64_t side = 16384);
Job mixed_bag();
Job vector_sum();
Job matrix_product(std::uint64_t side = 32768);
std::vector<Job> jobs();  // All but the last.

// Its grid is made by a kernel, and is not read.
Job stencil_in_place(int steps, std::uint64_t side);
// Independent launches, each of which updates a buffer that is then read.
Job bag(int tasks, Duration time_on_a_host, std::uint64_t bytes);
std::vector<Job> cluster_jobs();

// Makespans, each once learned, and each the mean over some seeds of the noise.
struct Comparison {
  double to_heft;
  double to_best_device;  // The CPU alone, or one GPU alone.
};
Comparison compare(const Machine& machine, const Job& job, std::uint32_t seeds = 1);

// Of four like GPUs over one, without the CPU.
double speed_up_on_four(const Job& job);

// Of like hosts over one.
double speed_up_on_hosts(const Job& job, std::uint32_t hosts);

}  // namespace heddle::simulation
