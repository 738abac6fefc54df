// What it costs to reach the other hosts.
#pragma once

#include <bit>

#include "mpi/links.h"
#include "runtime/schedule/network.h"

namespace heddle::mpi {

class NetworkCosts final : public runtime::Network {
 public:
  explicit NetworkCosts(Links links) : links_(std::move(links)) {}

  // A link is timed alone, as the program starts: a later transfer's time is mostly that of those beside it.
  std::optional<Duration> transfer_time(runtime::Route route, runtime::NodeId node,
                                        std::uint64_t bytes) const override {
    const Link* link = links_.to(node);
    if (!link) return std::nullopt;
    return link->round_trip * (route == runtime::Route::peer ? 2 : 1) + time_on_shared_link(node, bytes);
  }

  Duration time_on_shared_link(runtime::NodeId node, std::uint64_t bytes) const override {
    const Link* link = links_.to(node);
    return Duration(link ? static_cast<Duration::rep>(static_cast<double>(bytes) / link->bytes_per_nanosecond) : 0);
  }

  Duration piece_time(runtime::NodeId node) const override { return links_.to(node) ? time_for_a_piece : Duration{}; }

  // What all the pieces need crosses this host's link once for each doubling, as they pass it on.
  Duration finish(const runtime::SplitCosts& costs, Duration whole_on_link) const override {
    const auto doublings = std::bit_width(static_cast<unsigned>(costs.pieces));
    const Duration on_link = std::min(costs.on_shared_link, whole_on_link * doublings);
    return std::max(costs.finish, on_link + costs.longest_run) + costs.pieces * time_for_a_piece;
  }

 private:
  // This process takes about this long over a piece for another host and its transfers, one piece after another.
  static constexpr Duration time_for_a_piece = std::chrono::microseconds(150);

  const Links links_;
};

}  // namespace heddle::mpi
