#include "runtime/schedule/balance.h"

#include <algorithm>
#include <cmath>

namespace heddle::runtime {
namespace {

// A smaller share is within the noise of the timings, and still costs its halos.
constexpr double least_share = 0.02;

double nanoseconds(Duration time) { return static_cast<double>(time.count()); }

// When they would all end, if each worked from its start until then.
double common_finish(std::span<const Candidate> candidates) {
  double speed = 0;
  double missed = 0;
  for (const Candidate& candidate : candidates) {
    speed += 1 / nanoseconds(candidate.whole);
    missed += nanoseconds(candidate.start) / nanoseconds(candidate.whole);
  }
  return (1 + missed) / speed;
}

}  // namespace

Balance balance(std::span<const Candidate> all_candidates, Range slabs, Duration least) {
  std::vector candidates(all_candidates.begin(), all_candidates.end());
  double finish = common_finish(candidates);
  const auto share = [&](const Candidate& candidate) {
    return (finish - nanoseconds(candidate.start)) / nanoseconds(candidate.whole);
  };
  for (; candidates.size() > 1; finish = common_finish(candidates)) {
    const auto smallest = std::ranges::min_element(candidates.rbegin(), candidates.rend(), {}, share);
    const double fair_share = 1 / static_cast<double>(candidates.size());
    if (share(*smallest) >= std::min(least_share, fair_share / 2) &&
        share(*smallest) * nanoseconds(smallest->whole) >= nanoseconds(least))
      break;
    candidates.erase(std::next(smallest).base());
  }

  Balance balanced{.finish = Duration(std::llround(finish))};
  double shared_out = 0;
  std::uint64_t begin = slabs.begin;
  for (const Candidate& candidate : candidates) {
    shared_out += share(candidate);
    const auto count = static_cast<std::uint64_t>(std::round(shared_out * static_cast<double>(slabs.size())));
    const std::uint64_t end =
        &candidate == &candidates.back() ? slabs.end : std::clamp(slabs.begin + count, begin, slabs.end);
    if (end > begin) balanced.split.push_back({candidate.node, {begin, end}});
    begin = end;
  }
  return balanced;
}

}  // namespace heddle::runtime
