// Prints the simulated figures for GPUs or, with `hosts`, for clusters. results.txt keeps them.
#include <fmt/format.h>

#include <array>
#include <exception>

#include "tests/simulation/catalogue.h"

namespace heddle::simulation {
namespace {

void print_hosts() {
  constexpr std::array counts{2U, 4U, 8U, 16U, 32U, 64U};
  fmt::print("Simulated speed-up over one host\n\n| Hosts | {} |\n|---|{}\n", fmt::join(counts, " | "),
             fmt::join(std::vector<std::string>(counts.size(), "--:|"), ""));
  for (const Job& job : cluster_jobs()) {
    fmt::print("| {} |", job.name);
    for (const std::uint32_t hosts : counts) fmt::print(" {:.1f} |", speed_up_on_hosts(job, hosts));
    fmt::print("\n");
  }
}

void print_machines() {
  constexpr std::uint32_t seeds = 32;  // The pipeline's makespan varies by a tenth either way from one to the next.
  const std::vector<Job> all_jobs = jobs();
  fmt::print("Simulated makespan, as a ratio to HEFT's and to the best single device's\n\n| Machine |");
  for (const Job& job : all_jobs) fmt::print(" {} |", job.name);
  fmt::print("\n|---|{}\n", fmt::join(std::vector<std::string>(all_jobs.size(), "--:|"), ""));
  for (const Machine& machine : machines()) {
    fmt::print("| {} |", machine.name);
    for (const Job& job : all_jobs) {
      const auto [to_heft, to_best_device] = compare(machine, job, seeds);
      fmt::print(" {:.2f}, {:.2f} |", to_heft, to_best_device);
    }
    fmt::print("\n");
  }
  fmt::print("\nSimulated speed-up of four like GPUs over one\n\n");
  for (const Job& job : {stencil(), matrix_product()}) fmt::print("{}: {:.2f}x\n", job.name, speed_up_on_four(job));
}

}  // namespace
}  // namespace heddle::simulation

int main(int count, char** arguments) try {
  if (count == 1)
    heddle::simulation::print_machines();
  else if (count == 2 && arguments[1] == std::string_view("hosts"))
    heddle::simulation::print_hosts();
  else
    throw std::invalid_argument("the only argument that it takes is `hosts`");
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle-simulate: %s\n", error.what());
  return 1;
}
