// The learned run times of one kind of work, on each kind of processor.
#pragma once

#include <atomic>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/backend/nodes.h"
#include "support/clock.h"

namespace heddle::runtime {

// Nodes of one kind share their times, or noise would move data back and forth between like GPUs. The host's is kind 0.
using KindId = Id<struct KindTag>;

// How much work one task is.
struct Size {
  std::uint64_t shape = 0;  // A hash, the same in each run, of whatever else decides its time: loop bounds, say.
  double amount = 1;        // What its time grows with, for one shape: work-items, or bytes.
};

// From any thread. On the host, times are those of one core.
class Timings {
 public:
  static constexpr std::size_t max_rates = 5;
  static constexpr std::size_t max_series = 64;

  // The latest times for one shape and about one amount.
  struct Series {
    KindId kind;
    Size size;
    boost::container::static_vector<double, max_rates> rates;  // Nanoseconds for each unit of amount, oldest first.
    double spent_elsewhere = 0;                                // Nanoseconds on other kinds since its last rate.
  };

  explicit Timings(std::vector<KindId> kind_of_node, std::vector<Series> learned = {})
      : kinds_(std::move(kind_of_node)), series_(std::move(learned)) {}

  // Nothing if the work should be tried there to find out.
  std::optional<Duration> expected(NodeId node, Size size) const;
  void observe(NodeId node, Size size, Duration time);

  // For the host, from its latest runs whatever their shape. These cost next to nothing; `observe` includes the second.
  std::optional<Duration> pace(double amount) const;
  void observe_pace(double amount, Duration time);

  std::vector<Series> learned() const;

 private:
  std::optional<double> for_shape(KindId kind, Size size) const;
  std::optional<double> by_analogy(KindId kind, Size size) const;

  const std::vector<KindId> kinds_;
  std::atomic<double> host_rate_ = 0;  // Racing observations may be lost.
  mutable std::mutex mutex_;           // Guards series_.
  std::vector<Series> series_;         // Least recently observed first.
};

}  // namespace heddle::runtime
