#include "runtime/schedule/splitter.h"

#include <algorithm>
#include <cmath>

#include "runtime/memory/eviction.h"
#include "support/arithmetic.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// Pieces end through the host, where whole launches would follow one another on a GPU's stream.
constexpr Duration split_overhead = 20us;
constexpr Duration least_piece = 25us;

// A split must be expected to beat the whole, or the split before it, by this much.
constexpr double least_gain = 1.05;
// More if that gives up a group. Such work waits for memory, which nodes may share, and for halos, which are slow to
// pass between busy hosts.
constexpr double least_gain_over_a_group = 1.35;
constexpr std::size_t remembered_splits = 16;
constexpr std::uint64_t max_edge_slabs = 16;

// A GPU needs many slabs to be busy.
constexpr std::uint64_t gpu_trial_fraction = 8;

// Shorter work is not tried on a few slabs, but simply run whole.
constexpr Duration least_tried_on_host = 100us;
constexpr Duration least_tried_on_accelerator = 1ms;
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

Range slabs_of(const Split& split) { return {split.front().slabs.begin, split.back().slabs.end}; }

// For a node that looks good only because nothing is known of it.
bool is_worth_a_trial(Options options, const Option& untimed) {
  const Duration least = untimed.node == host_node ? least_tried_on_host : least_tried_on_accelerator;
  return std::ranges::none_of(options, [&](const Option& option) { return !option.is_guess && option.run < least; });
}

// The first step of an iteration is ready before the second is queued, and an upload would repay only many steps. A few
// slabs on the idle CPU give the program time to show which this is.
bool hangs_on_what_follows(const Request& request, Options options) {
  const Option& host = options.front();
  if (request.job.chain_behind != 0 || !request.is_whole() || host.node != host_node) return false;
  if (host.is_guess || host.run < least_delayed || host.finish(host.transfer) != host.run - host.saving) return false;
  return std::ranges::any_of(options, [&](const Option& option) {
    return option.run < host.run / 2 && option.transfer + option.way_back > host.run / 2;
  });
}

// One trial may have been held up, as by the thread that is still submitting. Another is cheap beside a needless move.
bool wants_second_trial(const Request& request, Options options) {
  const Option& host = options.front();
  if (request.is_whole() || request.slabs.begin > divide_up(request.cut->slabs(), Estimator::cpu_trial_fraction))
    return false;
  if (host.node != host_node || host.is_guess || host.demand.bytes_to_move() != 0) return false;
  const Duration trial = host.run / static_cast<Duration::rep>(Estimator::cpu_trial_fraction);
  return std::ranges::all_of(options.subspan(1), [&](const Option& option) { return option.transfer > 4 * trial; });
}

// The nodes that could take a piece. One that has plenty to do is better left to it: pieces move more data than whole
// tasks.
struct Candidates {
  Candidates(Options options, const Option& whole, const Network& network) {
    const auto sharing_link =
        std::ranges::count_if(options, [&](const Option& option) { return network.piece_time(option.node) > 0us; });
    for (const Option& option : options) {
      // With shorter pieces, one more would add more of this process's time than it saved.
      least = std::max(least, geometric_mean(whole.run, network.piece_time(option.node)));
      if (option.wait.for_worker > whole.run / 2 || (option.is_guess && option.node == host_node)) continue;
      const Duration run = std::max(option.is_guess ? whole.run : option.run, Duration(1));
      const Duration moving =
          option.transfer + option.way_back + option.on_shared_link * std::max<std::ptrdiff_t>(sharing_link - 1, 0);
      by_speed.push_back({option.node, option.wait.for_worker, run});
      with_transfers.push_back({option.node, option.wait.for_worker, run + option.spread(moving)});
      whole_on_link = std::max(whole_on_link, option.spread(option.on_shared_link));
      nodes.set(option.node.index());
    }
  }

  NodeSet nodes;
  std::vector<Candidate> by_speed;
  std::vector<Candidate> with_transfers;
  Duration least = least_piece;
  Duration whole_on_link{};
};

}  // namespace

std::optional<Placement> Splitter::split(const Request& request, Options options, const Option& whole) {
  if (splitting_ == Splitting::never || options.size() < 2 || request.slabs.size() < 2) return std::nullopt;
  if (splitting_ == Splitting::always) {
    std::optional<Estimate> forced = estimate(request, forced_split(request, options));
    return forced ? std::optional(std::move(forced->placement)) : std::nullopt;
  }
  if (!policy_.weighs_times) return std::nullopt;
  if (whole.is_guess) return is_worth_a_trial(options, whole) ? start_with_a_few(request, whole.node) : std::nullopt;
  if (hangs_on_what_follows(request, options) || wants_second_trial(request, options))
    if (std::optional<Placement> start = start_with_a_few(request, host_node)) return start;
  return split_if_it_pays(request, options, whole);
}

std::optional<Placement> Splitter::in_turn(const Request& request, NodeId node) {
  std::optional<Estimate> pieces = estimate(request, {{node, request.slabs}});
  return pieces ? std::optional(std::move(pieces->placement)) : std::nullopt;
}

std::optional<Placement> Splitter::start_with_a_few(const Request& request, NodeId node) {
  if (request.slabs.size() < Estimator::cpu_trial_fraction) return std::nullopt;
  const bool is_cpu = node == host_node || estimator_.coherence().description(node).is_cpu;
  const std::uint64_t fraction = is_cpu ? Estimator::cpu_trial_fraction : gpu_trial_fraction;
  const Range first{request.slabs.begin, request.slabs.begin + divide_up(request.slabs.size(), fraction)};
  const Range rest{first.end, request.slabs.end};
  std::optional<Estimate> both = estimate(request, {{node, first}, {host_node, rest}});
  if (!both) return std::nullopt;
  both->placement.entries.pop_back();
  both->placement.rest = rest;
  return std::move(both->placement);
}

std::optional<Placement> Splitter::split_if_it_pays(const Request& request, Options options, const Option& whole) {
  const Candidates candidates(options, whole, estimator_.network());
  if (candidates.by_speed.size() < 2) return std::nullopt;
  const auto balanced = [&](std::span<const Candidate> some) { return balance(some, request.slabs, candidates.least); };
  const Balance ideal = balanced(candidates.by_speed);
  auto to_beat =
      whole.finish_in_the_long_run() / (whole.saving > 0us ? least_gain_over_a_group : least_gain) - split_overhead;
  if (ideal.split.size() < 2 || ideal.finish > to_beat) return std::nullopt;

  std::vector<Split> splits;
  const auto consider = [&](const Split& split) {
    if (split.size() > 1 && std::ranges::find(splits, split) == splits.end()) splits.push_back(split);
  };
  for (const Split& recent : recent_splits_)
    if (slabs_of(recent) == request.slabs &&
        std::ranges::all_of(recent, [&](const Piece& piece) { return candidates.nodes[piece.node.index()]; }))
      consider(recent);
  consider(ideal.split);
  if (candidates.nodes[host_node.index()]) consider(balanced(std::span(candidates.by_speed).subspan(1)).split);
  consider(balanced(candidates.with_transfers).split);

  Placement best;
  const Split* best_split = nullptr;
  for (const Split& split : splits) {
    std::optional<Estimate> estimated = estimate(request, split);
    if (!estimated) break;  // The others would be illegal too.
    const Duration finish = estimator_.network().finish(estimated->costs, candidates.whole_on_link);
    if (finish > to_beat) continue;
    best = std::move(estimated->placement);
    best_split = &split;
    to_beat = finish / least_gain;
    if (ideal.finish > to_beat) break;
  }
  if (!best_split) return std::nullopt;
  remember(*best_split);
  return with_halos_overlapped(request, std::move(best));
}

Placement Splitter::with_halos_overlapped(const Request& request, Placement placement) {
  Split split;
  for (const Placement::Entry& entry : placement.entries)
    if (entry.reservation.transfer < std::ssize(placement.entries) * estimator_.network().piece_time(entry.piece.node))
      split.push_back(entry.piece);
    else
      add_with_edges(request, entry, split);
  if (split.size() == placement.entries.size()) return placement;
  std::optional<Estimate> overlapped = estimate(request, split);
  return overlapped ? std::move(overlapped->placement) : std::move(placement);
}

// If only its halos have to come, the middle of the piece can run while they do.
void Splitter::add_with_edges(const Request& request, const Placement::Entry& entry, Split& split) {
  const auto [node, slabs] = entry.piece;
  const Reservation& reserved = entry.reservation;
  if (node != host_node && reserved.transfer > 0us && reserved.work / reserved.cores > reserved.transfer) {
    for (std::uint64_t edge = 1; edge <= std::min(max_edge_slabs, slabs.size() / 8); edge *= 4) {
      const Range middle{slabs.begin == request.slabs.begin ? slabs.begin : slabs.begin + edge,
                         slabs.end == request.slabs.end ? slabs.end : slabs.end - edge};
      const AccessList accesses = request.cut->resolved_accesses(middle);
      if (!estimator_.coherence().has_all({accesses.data(), accesses.size()}, node)) continue;
      for (const Range range : {middle, Range{slabs.begin, middle.begin}, Range{middle.end, slabs.end}})
        if (!range.empty()) split.push_back({node, range});
      return;
    }
  }
  split.push_back(entry.piece);
}

Split Splitter::forced_split(const Request& request, Options options) {
  Split split;
  const std::uint64_t count = std::min<std::uint64_t>(options.size(), request.slabs.size());
  for (std::uint64_t index = 0; index < count; ++index)
    split.push_back({options[index].node, nth_of(request.slabs, index, count)});
  if (!policy_.splits_at_random) return split;
  for (Piece& piece : split) piece.node = options[random_() % options.size()].node;
  split[0].slabs.end = split[1].slabs.begin =
      split[0].slabs.begin + 1 + random_() % (split[1].slabs.end - split[0].slabs.begin - 1);
  return split;
}

// Nothing if the pieces may not run at once, or fit their nodes however they are cut.
std::optional<Splitter::Estimate> Splitter::estimate(const Request& request, const Split& split) {
  if (splitting_ == Splitting::never || !request.cut) return std::nullopt;
  Estimate estimate;
  for (const Piece& piece : split)
    if (!add_pieces(request, piece, estimate)) return std::nullopt;
  std::vector<Accesses> accesses;
  accesses.reserve(estimate.placement.entries.size());
  for (const Placement::Entry& entry : estimate.placement.entries) accesses.push_back(entry.work->accesses());
  return are_apart(accesses) ? std::optional(std::move(estimate)) : std::nullopt;
}

// As one piece, or as several to run in turn if that does not fit.
bool Splitter::add_pieces(const Request& request, Piece piece, Estimate& estimate) {
  const auto would_fit = [&](const Work& work, std::uint64_t times) {
    return piece.node == host_node || fits(estimator_.coherence(), work.accesses(), piece.node, times);
  };
  const std::uint64_t most = std::min(max_pieces_in_turn, piece.slabs.size());
  std::uint64_t count = 1;
  WorkPtr work = request.cut->piece(piece.slabs);
  // Data that every piece needs may leave no space for three.
  for (std::uint64_t times = 1; !would_fit(*work, times) && count < most; times = count < 64 ? pieces_in_flight : 1) {
    count = std::min(2 * count, most);
    work = request.cut->piece(nth_of(piece.slabs, 0, count));
  }

  Duration moving{};
  Duration running{};
  Duration way_back{};
  Option last;
  SplitCosts& costs = estimate.costs;
  for (std::uint64_t index = 0; index < count; ++index) {
    const Range slabs = nth_of(piece.slabs, index, count);
    if (index != 0) work = request.cut->piece(slabs);
    if (!would_fit(*work, 1)) return false;
    last = estimator_.option(request, *work, piece.node);
    moving += count == 1 ? last.spread(last.transfer) : last.transfer;
    way_back += last.spread(last.way_back);
    running += last.run;
    costs.on_shared_link += last.spread(last.on_shared_link);
    estimate.placement.entries.push_back({{piece.node, slabs}, work, Estimator::reservation(request, last)});
  }
  if (estimator_.network().piece_time(piece.node) > 0us) {
    costs.pieces += static_cast<int>(count);
    costs.longest_run = std::max(costs.longest_run, running);
  }
  last.run = running;
  costs.finish = std::max(costs.finish, last.finish(moving) + way_back);
  return true;
}

// Kernels that take turns on the same range then keep to one split, and only their halos move.
void Splitter::remember(const Split& split) {
  std::erase_if(recent_splits_, [&](const Split& old) { return slabs_of(old) == slabs_of(split); });
  recent_splits_.push_front(split);
  if (recent_splits_.size() > remembered_splits) recent_splits_.pop_back();
}

}  // namespace heddle::runtime
