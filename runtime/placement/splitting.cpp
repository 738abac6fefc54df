// When divisible work is cut, and where.
#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/placement/planner.h"
#include "support/arithmetic.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// Pieces end through the host, where whole launches would follow one another on a GPU's queue.
constexpr Duration split_overhead = 20us;
constexpr Duration least_piece = 25us;
// This process takes about this long over a piece for another host and its transfers, one piece after another.
constexpr Duration remote_piece_time = 150us;
// A cut must be expected to beat the whole, or the cut before it, by this much.
constexpr double least_gain = 1.05;
constexpr std::size_t remembered_cuts = 16;
constexpr std::uint64_t max_edge_slabs = 16;

// Shorter work is not probed, but simply run whole.
constexpr Duration least_probed_on_host = 100us;
constexpr Duration least_probed_on_accelerator = 1ms;
constexpr Duration least_delayed = 5ms;

// Work that is too large for a GPU is cut until this many pieces fit at once: one arriving, one running, one leaving.
constexpr std::uint64_t pieces_in_flight = 3;
constexpr std::uint64_t max_pieces_in_turn = 1024;

Range nth_of(Range slabs, std::uint64_t index, std::uint64_t count) {
  const auto boundary = [&](std::uint64_t at) {
    return slabs.begin + slabs.size() / count * at + std::min(at, slabs.size() % count);
  };
  return {boundary(index), boundary(index + 1)};
}

Duration geometric_mean(Duration one, Duration other) {
  return Duration(std::llround(std::sqrt(static_cast<double>(one.count()) * static_cast<double>(other.count()))));
}

bool is_for(const Cut& cut, Range slabs) {
  return cut.front().slabs.begin == slabs.begin && cut.back().slabs.end == slabs.end;
}

// For a node that looks good only because nothing is known of it.
bool is_worth_probing(Options options, const Option& untimed) {
  const Duration least = untimed.node == host_node ? least_probed_on_host : least_probed_on_accelerator;
  return std::ranges::none_of(options, [&](const Option& option) { return !option.is_guess && option.run < least; });
}

// The first step of an iteration is ready before the second is queued, and an upload would repay only many steps. A few
// slabs on the idle CPU give the program time to show which this is.
bool hangs_on_what_follows(const Planner::Request& request, Options options) {
  const Option& host = options.front();
  if (request.chain_behind != 0 || request.slabs.size() != request.slab_count || host.node != host_node) return false;
  if (host.is_guess || host.run < least_delayed || host.finish(host.transfer) != host.run) return false;
  return std::ranges::any_of(options, [&](const Option& option) {
    return option.run < host.run / 2 && option.transfer + option.way_back > host.run / 2;
  });
}

}  // namespace

std::optional<Planner::Plan> Planner::split(const Request& request, Options options, const Option& whole) {
  if (splitting_ == Splitting::never || options.size() < 2 || request.slabs.size() < 2) return std::nullopt;
  if (splitting_ == Splitting::always) {
    std::optional<Estimate> forced = estimate(request, forced_cut(request, options));
    return forced ? std::optional(std::move(forced->plan)) : std::nullopt;
  }
  if (policy_ != Policy::earliest_finish) return std::nullopt;
  if (whole.is_guess) return is_worth_probing(options, whole) ? start_with_a_few(request, whole.node) : std::nullopt;
  if (hangs_on_what_follows(request, options))
    if (std::optional<Plan> start = start_with_a_few(request, host_node)) return start;
  return split_if_it_pays(request, options, whole);
}

std::optional<Planner::Plan> Planner::start_with_a_few(const Request& request, NodeId node) {
  if (request.slabs.size() < host_probe_fraction) return std::nullopt;
  const bool is_cpu = node == host_node || (coherence_.remote(node) && coherence_.remote(node)->is_cpu);
  const std::uint64_t fraction = is_cpu ? host_probe_fraction : accelerator_probe_fraction;
  const Range first{request.slabs.begin, request.slabs.begin + divide_up(request.slabs.size(), fraction)};
  const Range rest{first.end, request.slabs.end};
  std::optional<Estimate> both = estimate(request, {{node, first}, {host_node, rest}});
  if (!both) return std::nullopt;
  both->plan.parts.pop_back();
  both->plan.rest = rest;
  return std::move(both->plan);
}

// Pieces on other hosts share this process and this host's link. What all of them need crosses it once for each
// doubling, as they pass it on.
Duration Planner::finish_over_network(const Estimate& estimate, Duration whole_on_link) {
  const auto doublings = std::bit_width(static_cast<unsigned>(estimate.remote_pieces));
  const Duration on_link = std::min(estimate.on_shared_link, whole_on_link * doublings);
  return std::max(estimate.finish, on_link + estimate.longest_remote_run) + estimate.remote_pieces * remote_piece_time;
}

std::optional<Planner::Plan> Planner::split_if_it_pays(const Request& request, Options options, const Option& whole) {
  // A node that has plenty to do is better left to it: pieces move more data than whole tasks.
  std::vector<Taker> by_speed;
  std::vector<Taker> with_transfers;
  NodeSet takers;
  const auto remotes =
      std::ranges::count_if(options, [&](const Option& option) { return coherence_.remote(option.node); });
  Duration whole_on_link{};
  for (const Option& option : options) {
    if (option.wait.for_worker > whole.run / 2) continue;
    if (option.is_guess && option.node == host_node) continue;
    const Duration run = std::max(option.is_guess ? whole.run : option.run, Duration(1));
    by_speed.push_back({option.node, option.wait.for_worker, run});
    const Duration moving =
        option.transfer + option.way_back + option.on_shared_link * std::max<std::ptrdiff_t>(remotes - 1, 0);
    with_transfers.push_back({option.node, option.wait.for_worker, run + option.spread(moving)});
    whole_on_link = std::max(whole_on_link, option.spread(option.on_shared_link));
    takers.set(option.node.index());
  }
  if (by_speed.size() < 2) return std::nullopt;
  // With shorter pieces, one more would add more of this process's time than it saved.
  const Duration least =
      remotes == 0 ? least_piece : std::max(least_piece, geometric_mean(whole.run, remote_piece_time));
  const Balance ideal = balance(by_speed, request.slabs, least);
  auto to_beat = whole.finish_in_the_long_run() / least_gain - split_overhead;
  if (ideal.cut.size() < 2 || ideal.finish > to_beat) return std::nullopt;

  std::vector<Cut> cuts;
  const auto recent = std::ranges::find_if(recent_cuts_, [&](const Cut& cut) {
    return is_for(cut, request.slabs) &&
           std::ranges::all_of(cut, [&](const Portion& portion) { return takers[portion.node.index()]; });
  });
  if (recent != recent_cuts_.end()) cuts.push_back(*recent);
  const auto consider = [&](const Cut& cut) {
    if (cut.size() > 1 && std::ranges::find(cuts, cut) == cuts.end()) cuts.push_back(cut);
  };
  consider(ideal.cut);
  if (takers[host_node.index()]) consider(balance(std::span(by_speed).subspan(1), request.slabs, least).cut);
  consider(balance(with_transfers, request.slabs, least).cut);

  std::optional<Plan> best;
  const Cut* best_cut = nullptr;
  for (const Cut& cut : cuts) {
    std::optional<Estimate> estimated = estimate(request, cut);
    if (!estimated) break;  // The others would be illegal too.
    estimated->finish = finish_over_network(*estimated, whole_on_link);
    if (estimated->finish > to_beat) continue;
    best = std::move(estimated->plan);
    best_cut = &cut;
    to_beat = estimated->finish / least_gain;
    if (ideal.finish > to_beat) break;
  }
  if (!best) return std::nullopt;
  remember(*best_cut);
  Cut with_edges;
  const Duration cost_of_edges = std::ssize(best->parts) * remote_piece_time;
  for (const Part& part : best->parts)
    if (coherence_.remote(part.node) && part.booking.transfer < cost_of_edges)
      with_edges.push_back({part.node, part.slabs});
    else
      add_with_edges(request, part, with_edges);
  if (with_edges.size() == best->parts.size()) return best;
  std::optional<Estimate> overlapped = estimate(request, with_edges);
  return overlapped ? std::move(overlapped->plan) : std::move(best);
}

// If only its halos have to come, the middle of the piece can run while they do.
void Planner::add_with_edges(const Request& request, const Part& part, Cut& cut) {
  const Range slabs = part.slabs;
  if (part.node != host_node && part.booking.transfer > 0us &&
      part.booking.work / part.booking.cores > part.booking.transfer) {
    for (std::uint64_t edge = 1; edge <= std::min(max_edge_slabs, slabs.size() / 8); edge *= 4) {
      const Range middle{slabs.begin == request.slabs.begin ? slabs.begin : slabs.begin + edge,
                         slabs.end == request.slabs.end ? slabs.end : slabs.end - edge};
      const WorkPtr piece = request.work.piece(middle);
      if (!piece || !coherence_.has_all(*piece, part.node)) continue;
      for (const Range range : {middle, Range{slabs.begin, middle.begin}, Range{middle.end, slabs.end}})
        if (!range.empty()) cut.push_back({part.node, range});
      return;
    }
  }
  cut.push_back({part.node, slabs});
}

Cut Planner::forced_cut(const Request& request, Options options) {
  Cut cut;
  const std::uint64_t count = std::min<std::uint64_t>(options.size(), request.slabs.size());
  for (std::uint64_t index = 0; index < count; ++index)
    cut.push_back({options[index].node, nth_of(request.slabs, index, count)});
  if (policy_ != Policy::random) return cut;
  for (Portion& portion : cut) portion.node = options[random_() % options.size()].node;
  cut[0].slabs.end = cut[1].slabs.begin =
      cut[0].slabs.begin + 1 + random_() % (cut[1].slabs.end - cut[0].slabs.begin - 1);
  return cut;
}

// Nothing if the pieces may not run at once, or fit their nodes however they are cut.
std::optional<Planner::Estimate> Planner::estimate(const Request& request, const Cut& cut) {
  if (splitting_ == Splitting::never) return std::nullopt;
  Estimate estimate;
  for (const Portion& portion : cut)
    if (!add_pieces(request, portion, estimate)) return std::nullopt;
  std::vector<const Work*> pieces;
  pieces.reserve(estimate.plan.parts.size());
  for (const Part& part : estimate.plan.parts) pieces.push_back(part.piece.get());
  return are_apart(pieces) ? std::optional(std::move(estimate)) : std::nullopt;
}

// As one piece, or as several to run in turn if that does not fit.
bool Planner::add_pieces(const Request& request, Portion portion, Estimate& estimate) {
  if (request.slab_count < 2) return false;
  const std::uint64_t most = std::min(max_pieces_in_turn, portion.slabs.size());
  std::uint64_t count = 1;
  WorkPtr first = request.work.piece(portion.slabs);
  const auto fits = [&](const Work& piece, std::uint64_t times) {
    return portion.node == host_node || coherence_.fits(piece, portion.node, times);
  };
  // Data that every piece needs may leave no room for three.
  for (std::uint64_t times = 1; first && !fits(*first, times) && count < most;
       times = count < 64 ? pieces_in_flight : 1) {
    count = std::min(2 * count, most);
    first = request.work.piece(nth_of(portion.slabs, 0, count));
  }

  Duration moving{};
  Duration running{};
  Duration way_back{};
  Option last;
  for (std::uint64_t index = 0; index < count; ++index) {
    const Range slabs = nth_of(portion.slabs, index, count);
    WorkPtr piece = index == 0 ? std::exchange(first, nullptr) : request.work.piece(slabs);
    if (!piece || !fits(*piece, 1)) return false;
    last = option(request, *piece, portion.node);
    moving += count == 1 ? last.spread(last.transfer) : last.transfer;
    way_back += last.spread(last.way_back);
    running += last.run;
    estimate.on_shared_link += last.spread(last.on_shared_link);
    estimate.plan.parts.push_back({portion.node, booking(request, last), std::move(piece), slabs});
  }
  if (coherence_.remote(portion.node)) {
    estimate.remote_pieces += static_cast<int>(count);
    estimate.longest_remote_run = std::max(estimate.longest_remote_run, running);
  }
  last.run = running;
  estimate.finish = std::max(estimate.finish, last.finish(moving) + way_back);
  return true;
}

// Kernels that take turns on the same range then keep to one cut, and only their halos move.
void Planner::remember(const Cut& cut) {
  std::erase_if(recent_cuts_,
                [&](const Cut& old) { return is_for(old, {cut.front().slabs.begin, cut.back().slabs.end}); });
  recent_cuts_.push_front(cut);
  if (recent_cuts_.size() > remembered_cuts) recent_cuts_.pop_back();
}

}  // namespace heddle::runtime
