#include "runtime/schedule/policies.h"

#include <algorithm>
#include <tuple>

namespace heddle::runtime {
namespace {

// The node with the least to move; of those, a preferred one; of those, the one that holds most.
Choice choose_nearest(const Request& request, Options options, std::minstd_rand& /*random*/) {
  const auto distance = [&](const Option& option) {
    return std::tuple(option.demand.bytes_to_move(), !request.preferred[option.node.index()],
                      ~option.demand.bytes_held);
  };
  return {*std::ranges::min_element(options, {}, distance), "nearest to its data"};
}

Choice choose_earliest(const Request& request, Options options, std::minstd_rand& random) {
  if (!request.job.work->traits.computes()) return choose_nearest(request, options, random);
  return {earliest_finish(options), "earliest finish, with transfers spread over their expected reuse"};
}

// Looks at nothing that depends on timing. Work that is not worth a transfer goes to the host instead of taking a turn.
Choice choose_repeatably(const Request& request, Options options, std::minstd_rand& /*random*/) {
  constexpr std::string_view reason = "where its inputs were written, or else in turn";
  const Options accelerators = options.subspan(options.front().node == host_node ? 1 : 0);
  const Option& writer = *std::ranges::max_element(
      accelerators, {}, [](const Option& option) { return option.demand.weight_written_there; });
  if (2 * writer.demand.weight_written_there > writer.demand.input_weight) return {writer, reason};
  if (!request.job.work->traits.computes()) return {options.front(), reason};
  return {accelerators[request.job.number % accelerators.size()], reason};
}

Choice choose_at_random(const Request& /*request*/, Options options, std::minstd_rand& random) {
  return {options[random() % options.size()], "at random"};
}

constexpr std::array all_policies{
    Policy{.name = "earliest-finish", .choose = choose_earliest, .weighs_times = true},
    Policy{.name = "work-stealing", .choose = choose_nearest, .steals = true},
    Policy{.name = "repeatable", .choose = choose_repeatably},
    Policy{.name = "random", .choose = choose_at_random, .splits_at_random = true},
};

}  // namespace

std::span<const Policy> policies() { return all_policies; }

const Policy* policy_named(std::string_view name) {
  const auto* found = std::ranges::find(all_policies, name, &Policy::name);
  return found == all_policies.end() ? nullptr : found;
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
    const bool repays = option.run + option.spread(option.transfer + option.way_back) < greedy.run - greedy.saving;
    if (repays && in_the_long_run < best) std::tie(chosen, best) = std::pair(&option, in_the_long_run);
  }
  return *chosen;
}

}  // namespace heddle::runtime
