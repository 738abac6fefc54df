// Prints the simulated figures that docs/scheduling.md gives.
#include <fmt/format.h>

#include <exception>

#include "simulation/catalogue.h"

int main() try {
  using namespace heddle::simulation;
  const std::vector<Job> all_jobs = jobs();
  fmt::print("Simulated makespan, as a ratio to HEFT's and to the best single device's\n\n| Machine |");
  for (const Job& job : all_jobs) fmt::print(" {} |", job.name);
  fmt::print("\n|---|{}\n", fmt::join(std::vector<std::string>(all_jobs.size(), "--:|"), ""));
  for (const Machine& machine : machines()) {
    fmt::print("| {} |", machine.name);
    for (const Job& job : all_jobs) {
      const auto [to_heft, to_best_device] = compare(machine, job);
      fmt::print(" {:.2f}, {:.2f} |", to_heft, to_best_device);
    }
    fmt::print("\n");
  }
  fmt::print("\nSimulated speed-up of four like GPUs over one\n\n");
  for (const Job& job : {stencil(), matrix_product()}) fmt::print("{}: {:.2f}x\n", job.name, speed_up_on_four(job));
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle-simulate: %s\n", error.what());
  return 1;
}
