// A rank other than the first: does on its own CPU and GPUs what the program's processes ask.
#pragma once

#include "mpi/network.h"

namespace heddle::worker {

// Returns when the relay says to stop. Its threads are left running, since a kernel may never end.
void serve(mpi::Network& network);

}  // namespace heddle::worker
