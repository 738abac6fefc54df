#include "runtime/schedule/estimator.h"

#include <algorithm>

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

std::array<std::shared_ptr<Timings>, 3> timings_of_routes(Models& models) {
  return {models.timings("link from the host"), models.timings("link to the host"), models.timings("link from a peer")};
}

}  // namespace

Duration Option::spread(Duration moving) const {
  if (demand.bytes_to_move() == 0) return {};
  return std::chrono::duration_cast<Duration>(moving *
                                              (demand.spread_bytes / static_cast<double>(demand.bytes_to_move())));
}

Estimator::Estimator(Coherence& coherence, std::size_t nodes, const Network& network, Models* models)
    : coherence_(coherence), network_(network), backlogs_(nodes) {
  std::vector<std::string> processors(nodes, "accelerator");
  processors.front() = "host";
  Models own(processors);
  routes_ = timings_of_routes(models ? *models : own);
}

void Estimator::observe(const Transfer& transfer, Duration time) {
  if (network_.transfer_time(transfer.route(), transfer.carrier(), transfer.bytes)) return;
  routes_[static_cast<std::size_t>(transfer.route())]->observe(transfer.carrier(),
                                                               {.amount = static_cast<double>(transfer.bytes)}, time);
}

Duration Estimator::transfer_time(Route route, NodeId accelerator, std::uint64_t bytes) const {
  // Until a transfer of about that size has been timed: a GPU on PCIe, a little flattered so that it gets tried.
  constexpr Duration least = 10us;
  constexpr std::uint64_t bytes_per_nanosecond = 16;
  if (bytes == 0) return {};
  if (const std::optional<Duration> known = network_.transfer_time(route, accelerator, bytes)) return *known;
  const std::optional<Duration> measured =
      routes_[static_cast<std::size_t>(route)]->expected(accelerator, {.amount = static_cast<double>(bytes)});
  return std::max(least, measured.value_or(least + Duration(bytes / bytes_per_nanosecond)));
}

Duration Estimator::latency(const Request& request, const Option& option) const {
  if (option.node == host_node || request.lead > 0us || option.wait.for_worker > 0us) return 0us;
  return (launch_latency + coherence_.description(option.node).round_trip) / (1 + request.job.chain_behind);
}

Option Estimator::option(const Request& request, const Work& work, NodeId node) {
  Option option{.node = node, .demand = coherence_.demand(work.accesses(), node, request.job.chain_behind)};
  const Demand& demand = option.demand;
  const std::uint32_t cores = cores_of(node, request.job);
  option.cores = std::clamp(work.traits.max_cores, 1U, cores);
  option.wait = backlog(node).wait(request.job.priority, option.cores, request.now, cores);
  option.wait.for_worker -= std::min(option.wait.for_worker, request.lead);
  option.transfer = transfer_time(Route::download, demand.source, demand.to_host) +
                    transfer_time(Route::upload, node, demand.from_host) +
                    transfer_time(Route::peer, node, demand.from_peers);
  const std::uint64_t bytes_back = demand.from_host != 0 && demand.bytes_held == 0 ? demand.bytes_written : 0;
  option.way_back = transfer_time(Route::download, node, bytes_back);
  option.on_shared_link = network_.time_on_shared_link(node, demand.from_host + bytes_back);
  const std::optional<Duration> run = work.expected_on(node);
  option.is_guess = !run;
  option.run = run ? *run / option.cores + latency(request, option) : untimed_run;
  return option;
}

OptionList Estimator::options(const Request& request, const Work& work) {
  OptionList list;
  std::optional<Duration> best_known;
  for_each_node(request.nodes, [&](NodeId node) {
    const Option& added = list.emplace_back(option(request, work, node));
    if (!added.is_guess) best_known = std::min(added.run, best_known.value_or(Duration::max()));
  });
  Duration shared_link_busy{};
  for (const Backlog& backlog : backlogs_) shared_link_busy += backlog.on_shared_link();
  const bool is_risky = best_known > longest_gamble && work.traits.max_cores >= width_that_suits_a_gpu &&
                        request.slabs.size() < cpu_trial_fraction;
  for (Option& option : list) {
    if (option.on_shared_link > 0us) option.wait.for_link = std::max(option.wait.for_link, shared_link_busy);
    if (option.is_guess && option.node == host_node && is_risky)
      option.run = *best_known * pessimism;
    else if (option.is_guess)
      option.run = (best_known ? *best_known / optimism : untimed_run) + latency(request, option);
    else if (option.node == host_node && option.demand.bytes_to_move() == 0)
      option.saving = std::chrono::duration_cast<Duration>(option.run * request.job.saving_in_group);
  }
  return list;
}

// A guess is reserved without its optimism, so that a node is not buried in work before its first result.
Reservation Estimator::reservation(const Request& request, const Option& option) {
  const Duration run = option.is_guess ? std::max(untimed_run, option.run * optimism) : option.run;
  return {request.job.priority, option.transfer, run * option.cores, option.cores, option.on_shared_link};
}

}  // namespace heddle::runtime
