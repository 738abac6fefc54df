#include "runtime/placement/cut.h"

#include <algorithm>
#include <cmath>

#include "support/range_map.h"

namespace heddle::runtime {
namespace {

// A smaller share is within the noise of the timings, and still costs its halos.
constexpr double least_share = 0.02;

double nanoseconds(Duration time) { return static_cast<double>(time.count()); }

// When they would all end, if each worked from its start until then.
double common_finish(std::span<const Taker> takers) {
  double speed = 0;
  double missed = 0;
  for (const Taker& taker : takers) {
    speed += 1 / nanoseconds(taker.whole);
    missed += nanoseconds(taker.start) / nanoseconds(taker.whole);
  }
  return (1 + missed) / speed;
}

}  // namespace

Balance balance(std::span<const Taker> all_takers, Range slabs, Duration least) {
  std::vector takers(all_takers.begin(), all_takers.end());
  double finish = common_finish(takers);
  const auto share = [&](const Taker& taker) { return (finish - nanoseconds(taker.start)) / nanoseconds(taker.whole); };
  for (; takers.size() > 1; finish = common_finish(takers)) {
    const auto smallest = std::ranges::min_element(takers.rbegin(), takers.rend(), {}, share);
    const double fair_share = 1 / static_cast<double>(takers.size());
    if (share(*smallest) >= std::min(least_share, fair_share / 2) &&
        share(*smallest) * nanoseconds(smallest->whole) >= nanoseconds(least))
      break;
    takers.erase(std::next(smallest).base());
  }

  Balance balanced{.finish = Duration(std::llround(finish))};
  double shared_out = 0;
  std::uint64_t begin = slabs.begin;
  for (const Taker& taker : takers) {
    shared_out += share(taker);
    const auto count = static_cast<std::uint64_t>(std::round(shared_out * static_cast<double>(slabs.size())));
    const std::uint64_t end = &taker == &takers.back() ? slabs.end : std::clamp(slabs.begin + count, begin, slabs.end);
    if (end > begin) balanced.cut.push_back({taker.node, {begin, end}});
    begin = end;
  }
  return balanced;
}

bool are_apart(std::span<const Work* const> pieces) {
  RangeMap<const Work*> writers;
  bool are_apart = true;
  for (const Work* piece : pieces)
    for (const Access& access : piece->accesses())
      if (access.writes() && !access.addresses.empty())
        writers.update(access.addresses, [&](const Work*& writer) {
          are_apart = are_apart && (!writer || writer == piece);
          writer = piece;
        });
  for (const Work* piece : pieces)
    for (const Access& access : piece->accesses())
      if (!access.addresses.empty())
        writers.for_each(access.addresses,
                         [&](Range, const Work* writer) { are_apart = are_apart && writer == piece; });
  return are_apart;
}

}  // namespace heddle::runtime
