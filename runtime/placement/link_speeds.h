// The measured speeds of the links between nodes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "runtime/data/coherence.h"
#include "runtime/models.h"

namespace heddle::runtime {

class LinkSpeeds {
 public:
  LinkSpeeds(const Coherence& coherence, Models& models)
      : coherence_(coherence),
        routes_{models.timings("link from the host"), models.timings("link to the host"),
                models.timings("link from a peer")} {}

  void observe(const Transfer& transfer, Duration time) {
    if (coherence_.remote(transfer.carrier())) return;
    on(transfer.route()).observe(transfer.carrier(), {.amount = static_cast<double>(transfer.bytes)}, time);
  }

  static Duration on_the_wire(const Remote& remote, std::uint64_t bytes) {
    return Duration(static_cast<Duration::rep>(static_cast<double>(bytes) / remote.bytes_per_nanosecond));
  }

  Duration time(Route route, NodeId accelerator, std::uint64_t bytes) const {
    // Until a transfer of about that size has been timed: a GPU on PCIe, a little flattered so that it gets tried.
    constexpr Duration latency = std::chrono::microseconds(10);
    constexpr std::uint64_t bytes_per_nanosecond = 16;
    if (bytes == 0) return {};
    // A network is timed alone, as the program starts: a later transfer's time is mostly that of those beside it.
    if (const Remote* remote = coherence_.remote(accelerator))
      return remote->round_trip * (route == Route::peer ? 2 : 1) + on_the_wire(*remote, bytes);
    const std::optional<Duration> measured = on(route).expected(accelerator, {.amount = static_cast<double>(bytes)});
    return std::max(latency, measured.value_or(latency + Duration(bytes / bytes_per_nanosecond)));
  }

  Duration time(const Demand& demand, NodeId node) const {
    return time(Route::download, demand.source, demand.to_host) + time(Route::upload, node, demand.from_host) +
           time(Route::peer, node, demand.from_peers);
  }

 private:
  Timings& on(Route route) const { return *routes_[static_cast<std::size_t>(route)]; }

  const Coherence& coherence_;
  std::array<std::shared_ptr<Timings>, 3> routes_;
};

}  // namespace heddle::runtime
