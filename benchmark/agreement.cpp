#include "benchmark/agreement.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace heddle::benchmark {

bool agree(std::span<const std::byte> ours, std::span<const std::byte> theirs, Element element, double share) {
  if (ours.size() != theirs.size()) return false;
  return with_type(element, [&]<class T>(T) {
    const auto at = [](std::span<const std::byte> values, std::size_t index) {
      T value{};
      std::memcpy(&value, &values[index * sizeof value], sizeof value);
      return static_cast<double>(value);
    };
    const std::size_t count = theirs.size() / sizeof(T);
    double tolerance = 0;
    for (std::size_t i = 0; std::is_floating_point_v<T> && i < count; ++i)
      if (std::isfinite(at(theirs, i))) tolerance += 1e-3 * std::abs(at(theirs, i)) / static_cast<double>(count);
    double different = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double our = at(ours, i);
      const double their = at(theirs, i);
      if (our != their && !(std::abs(our - their) <= tolerance) && !(std::isnan(our) && std::isnan(their))) ++different;
    }
    return different <= std::ceil(share * static_cast<double>(count));
  });
}

bool agree(const Outputs& ours, const Outputs& theirs, const Workload& workload) {
  return std::ranges::all_of(workload.checks, [&](const auto& check) {
    const auto& [name, share] = check;
    return agree(ours.at(name), theirs.at(name), workload.arrays.at(name).element, share);
  });
}

}  // namespace heddle::benchmark
