// Whether two runs of a workload gave the same results.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "benchmark/workload.h"

namespace heddle::benchmark {

// The contents of each array that is checked.
using Outputs = std::map<std::string, std::vector<std::byte>>;

// Integers must be equal, and floats within 0.1% of their mean size, but for `share` of them. An infinity or a NaN
// must be matched by its like.
bool agree(std::span<const std::byte> ours, std::span<const std::byte> theirs, Element element, double share);

bool agree(const Outputs& ours, const Outputs& theirs, const Workload& workload);

}  // namespace heddle::benchmark
