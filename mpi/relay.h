// Rank 0: passes messages between the program's processes and the workers, so that the program needs no MPI.
#pragma once

#include <string_view>

#include "mpi/network.h"

namespace heddle::mpi {

// The first to connect is `heddle run`. Returns when that has left, and the workers have been told to stop. Throws
// std::exception if it never comes, or a worker falls silent.
void relay(Network& network, std::string_view run);

}  // namespace heddle::mpi
