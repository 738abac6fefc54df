// Runs a platform on some of the machine's cores.
#pragma once

#include <cstdint>
#include <vector>

namespace heddle::benchmark {

// 1, 2, 4 and so on, and then `most`.
std::vector<std::uint32_t> core_counts(std::uint32_t most);

// Those in the affinity mask. This and the next throw std::system_error.
std::uint32_t usable_cores();

// Keeps this process to the first so many of them, and Heddle to those and to no GPU.
void keep_to_cores(std::uint32_t count);

}  // namespace heddle::benchmark
