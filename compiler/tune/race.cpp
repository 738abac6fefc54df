#include "compiler/tune/race.h"

#include "compiler/service/service.h"

namespace heddle::compiler {
namespace {

using Clock = Meter::Clock;

constexpr int winning_lead = 6;
constexpr unsigned most_calls = 64;  // Then the champion keeps a close race.
constexpr double clear_gain = 1.04;

template <class Work>
std::int64_t nanoseconds_in(Work work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

}  // namespace

// Of threads that run together only one need count, and the rest then write nothing that they share.
void Meter::add(Clock::time_point start, Clock::time_point end) {
  constexpr std::chrono::microseconds most_uncounted(50);
  const Clock::time_point counted = counted_until.load(std::memory_order_relaxed);
  if (counted > start && end - counted < most_uncounted) return;
  const Clock::time_point from = std::max(start, counted_until.exchange(end, std::memory_order_relaxed));
  nanoseconds.fetch_add(std::chrono::nanoseconds(end - from).count(), std::memory_order_relaxed);
}

void MeteredRunner::run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
                        std::uint64_t part_items) {
  note_kernel_running();
  const bool is_timed = meter_.is_on.load(std::memory_order_relaxed);
  const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
  code.entry(block, scratch, first, end, part_items);
  if (is_timed) meter_.add(start, Clock::now());
}

void Race::run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
               std::uint64_t part_items) {
  if (const std::optional<bool> outcome = challenger_has_won())
    return (*outcome ? challenger : champion).run(block, scratch, first, end, part_items);
  const bool challenger_leads_off = calls_++ % 2 == 0;
  const std::uint64_t middle = first + (end - first) / 2;
  if (middle == first) return champion.run(block, scratch, first, end, part_items);

  const auto pace = [&](bool is_challenger, std::uint64_t from, std::uint64_t to) {
    const std::int64_t time =
        nanoseconds_in([&] { (is_challenger ? challenger : champion).run(block, scratch, from, to, part_items); });
    return static_cast<double>(time) / static_cast<double>(to - from) * (is_challenger ? clear_gain : 1);
  };
  const double early = pace(challenger_leads_off, first, middle);
  const double late = pace(!challenger_leads_off, middle, end);
  // Parts that have next to nothing to do, as past the guard of a range, say nothing of the rest.
  const double both = early + late;
  const double slowest = std::max(both, slowest_pace_.load(std::memory_order_relaxed) * 0.9);
  slowest_pace_.store(slowest, std::memory_order_relaxed);
  if (both * 4 < slowest) return;
  challenger_lead_ += (early < late) == challenger_leads_off ? 1 : -1;
}

std::optional<bool> Race::challenger_has_won() const {
  const int lead = challenger_lead_;
  if (std::abs(lead) < winning_lead && calls_ < most_calls) return std::nullopt;
  return lead >= winning_lead;
}

}  // namespace heddle::compiler
