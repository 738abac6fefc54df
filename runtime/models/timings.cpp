#include "runtime/models/timings.h"

#include <algorithm>
#include <ranges>

namespace heddle::runtime {
namespace {

constexpr KindId host_kind{0};
constexpr double longest = 1e15;  // Days: far from overflow, even summed over a backlog.

// Amounts this close share a series.
constexpr double like_amounts = 1.4;
// A small launch leaves most of a GPU idle, and a small transfer is all latency. They say little about larger ones.
constexpr double max_growth_on_accelerator = 16;
// With fewer rates than this, one may be a spike. The node is tried again once that costs a fiftieth of the time.
constexpr std::size_t trusted_rates = 3;
constexpr double retry_after = 50;

// The lower median, which two spikes in five do not move.
double typical_rate(const Timings::Series& series) {
  auto rates = series.rates;
  const auto middle = rates.begin() + (std::ssize(rates) - 1) / 2;
  std::nth_element(rates.begin(), middle, rates.end());
  return *middle;
}

double typical_time(const Timings::Series& series) { return typical_rate(series) * series.size.amount; }

bool is_like(double amount, double other) { return amount <= other * like_amounts && other <= amount * like_amounts; }

bool is_due_for_retry(const Timings::Series& series) {
  return series.rates.size() < trusted_rates && series.spent_elsewhere > retry_after * typical_time(series);
}

Duration as_duration(double nanoseconds) {
  return Duration(static_cast<Duration::rep>(std::min(nanoseconds, longest)));
}

}  // namespace

std::optional<Duration> Timings::pace(double amount) const {
  const double rate = host_rate_.load(std::memory_order_relaxed);
  return rate == 0 ? std::nullopt : std::optional(as_duration(rate * amount));
}

// Rises at once and falls by steps: a long launch taken for a short one would start on one core, while the opposite
// mistake costs little.
void Timings::observe_pace(double amount, Duration time) {
  constexpr double slowest_fall = 0.7;
  const double rate = static_cast<double>(std::max<Duration::rep>(time.count(), 1)) / std::max(amount, 1.0);
  host_rate_.store(std::max(rate, slowest_fall * host_rate_.load(std::memory_order_relaxed)),
                   std::memory_order_relaxed);
}

std::optional<Duration> Timings::expected(NodeId node, Size size) const {
  if (kinds_.size() == 1) return pace(size.amount);
  const KindId kind = kinds_[node.index()];
  size.amount = std::max(size.amount, 1.0);
  const std::scoped_lock lock(mutex_);
  const bool knows_shape = std::ranges::any_of(
      series_, [&](const Series& series) { return series.kind == kind && series.size.shape == size.shape; });
  const std::optional<double> time = knows_shape ? for_shape(kind, size) : by_analogy(kind, size);
  return time ? std::optional(as_duration(*time)) : std::nullopt;
}

// From a like amount, or along a line between the nearest two, or in proportion to the nearest one.
std::optional<double> Timings::for_shape(KindId kind, Size size) const {
  const Series* below = nullptr;
  const Series* above = nullptr;
  for (const Series& series : series_ | std::views::reverse) {
    if (series.kind != kind || series.size.shape != size.shape) continue;
    const double amount = series.size.amount;
    if (is_like(amount, size.amount))
      return is_due_for_retry(series) ? std::nullopt : std::optional(typical_rate(series) * size.amount);
    if (amount < size.amount && (!below || amount > below->size.amount)) below = &series;
    if (amount > size.amount && (!above || amount < above->size.amount)) above = &series;
  }
  if (below && above) {
    const double along = (size.amount - below->size.amount) / (above->size.amount - below->size.amount);
    return typical_time(*below) + along * (typical_time(*above) - typical_time(*below));
  }
  const Series* nearest = below ? below : above;
  if (!nearest || is_due_for_retry(*nearest)) return std::nullopt;
  if (kind != host_kind && size.amount > nearest->size.amount * max_growth_on_accelerator) return std::nullopt;
  return typical_rate(*nearest) * size.amount;
}

// From the latest shape that ran on the kind, scaled by how the two shapes compare on another kind if that is known.
std::optional<double> Timings::by_analogy(KindId kind, Size size) const {
  const auto newest_first = series_ | std::views::reverse;
  const auto latest = std::ranges::find(newest_first, kind, &Series::kind);
  if (latest == newest_first.end()) return std::nullopt;
  const Size like{latest->size.shape, size.amount};
  const std::optional<double> time = for_shape(kind, like);
  for (const Series& other : newest_first) {
    if (other.size.shape != size.shape) continue;
    const std::optional<double> wanted_there = for_shape(other.kind, size);
    const std::optional<double> like_there = for_shape(other.kind, like);
    if (time && wanted_there && like_there) return *time * *wanted_there / *like_there;
  }
  return time;
}

void Timings::observe(NodeId node, Size size, Duration time) {
  if (node == host_node) observe_pace(size.amount, time);
  if (kinds_.size() == 1) return;
  size.amount = std::max(size.amount, 1.0);
  const auto nanoseconds = static_cast<double>(std::max<Duration::rep>(time.count(), 1));
  const double rate = nanoseconds / size.amount;

  const KindId kind = kinds_[node.index()];
  const std::scoped_lock lock(mutex_);
  const auto is_match = [&](const Series& series) {
    return series.kind == kind && series.size.shape == size.shape && is_like(series.size.amount, size.amount);
  };
  // A retry on a few work-groups replaces a doubtful time for them all.
  std::erase_if(series_, [&](const Series& series) {
    return series.kind == kind && series.size.shape == size.shape && !is_match(series) && is_due_for_retry(series);
  });
  for (Series& series : series_)
    series.spent_elsewhere = series.kind == kind ? 0 : series.spent_elsewhere + nanoseconds;
  auto found = std::ranges::find_if(series_, is_match);
  if (found == series_.end()) {
    // The kind with the most series loses one, so that a busy kind does not push out all that is known of another.
    if (series_.size() >= max_series) {
      const auto count_of_kind = [&](const Series& one) {
        return std::ranges::count(series_, one.kind, &Series::kind);
      };
      series_.erase(std::ranges::max_element(series_, {}, count_of_kind));
    }
    found = series_.insert(series_.end(), {kind, size});
  }
  if (found->rates.size() == max_rates) found->rates.erase(found->rates.begin());
  found->rates.push_back(rate);
  std::rotate(found, found + 1, series_.end());
}

std::vector<Timings::Series> Timings::learned() const {
  const std::scoped_lock lock(mutex_);
  return series_;
}

}  // namespace heddle::runtime
