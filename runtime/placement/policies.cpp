#include "runtime/placement/policies.h"

#include <algorithm>
#include <tuple>

namespace heddle::runtime {

Duration Option::spread(Duration moving) const {
  if (demand.bytes_to_move() == 0) return {};
  return std::chrono::duration_cast<Duration>(moving *
                                              (demand.spread_bytes / static_cast<double>(demand.bytes_to_move())));
}

const Option& earliest_finish(Options options) {
  // A transfer that hides behind a backlog still takes the link from other tasks.
  const auto cost = [](const Option& option) {
    return option.finish(option.transfer) + option.way_back + option.transfer / 4;
  };
  const Option& greedy = *std::ranges::min_element(options, {}, cost);

  const Option* chosen = &greedy;
  Duration best = greedy.finish_in_the_long_run();
  for (const Option& option : options) {
    const Duration in_the_long_run = option.finish_in_the_long_run();
    const bool repays = option.run + option.spread(option.transfer + option.way_back) < greedy.run;
    if (repays && in_the_long_run < best) std::tie(chosen, best) = std::pair(&option, in_the_long_run);
  }
  return *chosen;
}

const Option& nearest_to_data(Options options, NodeSet preferred) {
  return *std::ranges::min_element(options, {}, [&](const Option& option) {
    return std::tuple(option.demand.bytes_to_move(), !preferred[option.node.index()], ~option.demand.bytes_held);
  });
}

const Option& repeatable(Options options, Work::Affinity affinity, std::uint64_t turn) {
  const Options accelerators = options.subspan(options.front().node == host_node ? 1 : 0);
  if (accelerators.empty()) return options.front();
  const Option& writer = *std::ranges::max_element(
      accelerators, {}, [](const Option& option) { return option.demand.weight_written_there; });
  if (2 * writer.demand.weight_written_there > writer.demand.input_weight) return writer;
  return affinity == Work::Affinity::compute ? accelerators[turn % accelerators.size()] : options.front();
}

}  // namespace heddle::runtime
