// The choice of one node for a task.
#include "runtime/placement/planner.h"

#include <algorithm>

#include "runtime/trace/tracer.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// What the host adds to a GPU's time: waking a thread, the launch, and hearing of its end. Tasks that follow one
// another on a GPU share it. An assumption, not a measurement.
constexpr Duration launch_latency = 25us;
// For work that has run nowhere yet. Long enough that independent tasks spread out, unless their data is large.
constexpr Duration untimed_run = 1ms;
// Where it has not run, work is taken to be this much quicker than the best that is known, so that each node is tried.
constexpr int optimism = 4;
// But on wide work the CPU may be a hundred times slower than a GPU. If that is long, and cannot be tried on a few
// slabs, it goes there only to relieve a long backlog.
constexpr std::uint32_t width_that_suits_a_gpu = 1024;
constexpr Duration longest_gamble = 5ms;
constexpr int pessimism = 10;

// For traces. It follows Planner::choose.
std::string_view reason(Policy policy, const Planner::Request& request, std::size_t options) {
  if (options == 1) return "the only worker that can take it";
  if (policy == Policy::random) return "at random";
  if (policy == Policy::repeatable) return "where its inputs were written, or else in turn";
  if (policy == Policy::work_stealing || request.work.affinity != Work::Affinity::compute) return "nearest to its data";
  return "earliest finish, with transfers spread over their expected reuse";
}

}  // namespace

Duration Planner::latency(const Request& request, const Option& option) const {
  if (option.node == host_node || request.lead > 0us || option.wait.for_worker > 0us) return 0us;
  const Remote* remote = coherence_.remote(option.node);
  return (launch_latency + (remote ? remote->round_trip : 0us)) / (1 + request.chain_behind);
}

Planner::Plan Planner::plan(Request request) {
  const bool is_whole = request.slabs.size() == request.slab_count;
  WorkPtr piece = is_whole ? nullptr : request.work.piece(request.slabs);
  if (!is_whole && !piece) return {};
  const Work& work = is_whole ? request.work : *piece;

  for (OptionList list = options(request, work); !list.empty();) {
    const Option& chosen = choose(request, {list.data(), list.size()});
    if (tracer) tracer->weigh(request.work, reason(policy_, request, list.size()), {list.data(), list.size()});
    if (std::optional<Plan> pieces = split(request, {list.data(), list.size()}, chosen)) return std::move(*pieces);
    if (chosen.node == host_node || coherence_.fits(work, chosen.node)) {
      Plan whole;
      whole.parts.push_back({chosen.node, booking(request, chosen), std::move(piece), request.slabs});
      return whole;
    }
    if (std::optional<Estimate> in_turn = estimate(request, {{chosen.node, request.slabs}}))
      return std::move(in_turn->plan);
    list.erase(list.begin() + (&chosen - list.data()));
  }
  return {};
}

Option Planner::option(const Request& request, const Work& work, NodeId node) {
  const bool is_host = node == host_node;
  Option option{.node = node, .demand = coherence_.demand(work, node, request.chain_behind)};
  const std::uint32_t cores = cores_of(node, request.cores);
  option.cores = std::clamp(work.max_cores, 1U, cores);
  option.wait = backlog(node).wait(request.priority, option.cores, request.now, cores);
  option.wait.for_worker -= std::min(option.wait.for_worker, request.lead);
  option.transfer = links_.time(option.demand, node);
  if (option.demand.from_host != 0 && option.demand.bytes_held == 0)
    option.way_back = links_.time(Route::download, node, option.demand.bytes_written);
  if (const Remote* remote = coherence_.remote(node))
    option.on_shared_link = LinkSpeeds::on_the_wire(
        *remote, option.demand.from_host + (option.way_back > 0us ? option.demand.bytes_written : 0));
  const std::optional<Duration> run = work.expected_on(node);
  option.is_guess = !run;
  option.run = run ? *run / option.cores : untimed_run;
  if (!is_host && run) option.run += latency(request, option);
  return option;
}

Planner::OptionList Planner::options(const Request& request, const Work& work) {
  OptionList list;
  std::optional<Duration> best_known;
  for (std::uint32_t index = 0; index < backlogs_.size(); ++index) {
    if (!request.nodes[index]) continue;
    const Option& added = list.emplace_back(option(request, work, NodeId{index}));
    if (!added.is_guess) best_known = std::min(added.run, best_known.value_or(Duration::max()));
  }
  Duration shared_link_busy{};
  for (const Backlog& backlog : backlogs_) shared_link_busy += backlog.on_shared_link();
  for (Option& option : list)
    if (option.on_shared_link > 0us) option.wait.for_link = std::max(option.wait.for_link, shared_link_busy);
  const bool is_risky = best_known > longest_gamble && work.max_cores >= width_that_suits_a_gpu &&
                        request.slabs.size() < host_probe_fraction;
  for (Option& option : list)
    if (option.is_guess && option.node == host_node && is_risky)
      option.run = *best_known * pessimism;
    else if (option.is_guess)
      option.run = (best_known ? *best_known / optimism : untimed_run) + latency(request, option);
  return list;
}

const Option& Planner::choose(const Request& request, Options options) {
  if (policy_ == Policy::random) return options[random_() % options.size()];
  if (policy_ == Policy::repeatable) return repeatable(options, request.work.affinity, request.turn);
  if (policy_ == Policy::work_stealing || request.work.affinity != Work::Affinity::compute)
    return nearest_to_data(options, request.preferred);
  return earliest_finish(options);
}

// A guess is booked without its optimism, so that a node is not buried in work before its first result.
Booking Planner::booking(const Request& request, const Option& option) {
  const Duration run = option.is_guess ? std::max(untimed_run, option.run * optimism) : option.run;
  return {request.priority, option.transfer, run * option.cores, option.cores, option.on_shared_link};
}

}  // namespace heddle::runtime
