// heddle-worker RUN: what `heddle run --hosts` has mpirun start on each host.
// heddle-worker --mpi-version: names the MPI library that it has loaded.
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "mpi/relay.h"
#include "platform/hardware.h"
#include "support/log.h"
#include "worker/server.h"

int main(int count, char** arguments) {
  using namespace heddle;
  if (count != 2) {
    print_message("heddle-worker is started by `heddle run --hosts`");
    return EXIT_FAILURE;
  }
  if (std::string_view(arguments[1]) == "--mpi-version") {
    std::puts(mpi::library_version().c_str());
    return EXIT_SUCCESS;
  }
  std::string speaker;
  try {
    platform::hardware();  // First, since a GPU's driver may take longer to start than a worker may be silent.
    static auto* const network = new mpi::Network;
    const bool is_home = network->own_host() == mpi::home;
    if (!is_home) speaker = fmt::format("on {}: ", network->name(network->own_host()));
    if (const std::optional<std::string> mismatch = network->mismatch()) {
      if (is_home) print_message(*mismatch);
    } else if (is_home) {
      mpi::relay(*network, arguments[1]);
    } else {
      worker::serve(*network);
    }
    network->finish();
  } catch (const std::exception& error) {
    print_message(speaker + error.what());
    std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(EXIT_SUCCESS);  // Kernels may still be running.
}
