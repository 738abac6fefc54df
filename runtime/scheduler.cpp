#include "runtime/scheduler.h"

#include <algorithm>

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// Assumptions about a GPU on PCIe, not measurements.
constexpr Duration launch_latency = 10us;
constexpr Duration transfer_latency = 10us;
constexpr std::uint64_t bytes_per_nanosecond = 8;

// For work that has run nowhere yet. Long enough that independent tasks spread out, unless their data is large.
constexpr Duration untimed_run = 1ms;
constexpr int optimism = 4;

Duration transfer_time(const Option& option) {
  if (option.bytes_to_move == 0) return {};
  return transfer_latency + Duration(option.bytes_to_move / bytes_per_nanosecond);
}

}  // namespace

Choice EarliestFinish::place(std::span<const Option> options) {
  std::optional<Duration> best_known;
  for (const Option& option : options)
    if (option.run) best_known = std::min(*option.run, best_known.value_or(Duration::max()));
  const Duration guess = best_known ? *best_known / optimism : untimed_run;

  const auto run_time = [&](const Option& option) {
    return option.run.value_or(guess + (option.node == host_node ? 0us : launch_latency));
  };
  const auto finish_if_local = [&](const Option& option) { return option.backlog + run_time(option); };
  const Option& greedy = *std::ranges::min_element(
      options, {}, [&](const Option& option) { return finish_if_local(option) + transfer_time(option); });

  const Option* chosen = &greedy;
  for (const Option& option : options) {
    const Duration gain = run_time(greedy) - run_time(option);
    const bool repays = gain > 0us && option.reuse > 0 && gain > transfer_time(option) / option.reuse;
    if (repays && finish_if_local(option) < finish_if_local(*chosen)) chosen = &option;
  }
  // A guess is booked in full, so that a node is not buried in work before its first result.
  return {chosen->node, transfer_time(*chosen) + chosen->run.value_or(std::max(untimed_run, guess * optimism))};
}

}  // namespace heddle::runtime
