// When divisible work is cut, and where.
#include <algorithm>

#include "runtime/placement/planner.h"
#include "support/arithmetic.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// Pieces end through the host, where whole launches would follow one another on a GPU's queue.
constexpr Duration split_overhead = 20us;
constexpr Duration least_piece = 25us;
// A cut must be expected to beat the whole, or the cut before it, by this much.
constexpr double least_gain = 1.05;
constexpr std::size_t remembered_cuts = 16;

// A probe is this fraction of the slabs. A GPU needs many to be busy, and the CPU may be a hundred times slower.
constexpr std::uint64_t host_probe_fraction = 64;
constexpr std::uint64_t accelerator_probe_fraction = 8;
// Shorter work is simply run whole.
constexpr Duration least_probed_on_host = 100us;
constexpr Duration least_probed_on_accelerator = 1ms;

// Work that is too large for a GPU is cut until this many pieces fit at once: one arriving, one running, one leaving.
constexpr std::uint64_t pieces_in_flight = 3;
constexpr std::uint64_t max_pieces_in_turn = 1024;

Range nth_of(Range slabs, std::uint64_t index, std::uint64_t count) {
  const auto boundary = [&](std::uint64_t at) {
    return slabs.begin + slabs.size() / count * at + std::min(at, slabs.size() % count);
  };
  return {boundary(index), boundary(index + 1)};
}

bool is_for(const Cut& cut, Range slabs) {
  return cut.front().slabs.begin == slabs.begin && cut.back().slabs.end == slabs.end;
}

}  // namespace

std::optional<Planner::Plan> Planner::split(const Request& request, Options options, const Option& whole) {
  if (splitting_ == Splitting::never || options.size() < 2 || request.slabs.size() < 2) return std::nullopt;
  if (splitting_ == Splitting::always) {
    std::optional<Estimate> forced = estimate(request, forced_cut(request, options));
    return forced ? std::optional(std::move(forced->plan)) : std::nullopt;
  }
  if (policy_ != Policy::earliest_finish) return std::nullopt;
  return whole.is_guess ? probe(request, options, whole) : split_if_it_pays(request, options, whole);
}

// Times a few slabs on a node that looks good only because nothing is known of it.
std::optional<Planner::Plan> Planner::probe(const Request& request, Options options, const Option& whole) {
  const bool is_host = whole.node == host_node;
  const auto is_short = [&](const Option& option) {
    return !option.is_guess && option.run < (is_host ? least_probed_on_host : least_probed_on_accelerator);
  };
  if (request.slabs.size() < host_probe_fraction || std::ranges::any_of(options, is_short)) return std::nullopt;
  const Range first{request.slabs.begin,
                    request.slabs.begin +
                        divide_up(request.slabs.size(), is_host ? host_probe_fraction : accelerator_probe_fraction)};
  const Range rest{first.end, request.slabs.end};
  std::optional<Estimate> both = estimate(request, {{whole.node, first}, {host_node, rest}});
  if (!both) return std::nullopt;
  both->plan.parts.pop_back();
  both->plan.rest = rest;
  return std::move(both->plan);
}

std::optional<Planner::Plan> Planner::split_if_it_pays(const Request& request, Options options, const Option& whole) {
  // A node that has plenty to do is better left to it: pieces move more data than whole tasks.
  std::vector<Taker> by_speed;
  std::vector<Taker> with_transfers;
  NodeSet takers;
  for (const Option& option : options) {
    if (option.wait.for_worker > whole.run / 2) continue;
    if (option.is_guess && option.node == host_node) continue;
    const Duration run = std::max(option.is_guess ? whole.run : option.run, Duration(1));
    by_speed.push_back({option.node, option.wait.for_worker, run});
    with_transfers.push_back(
        {option.node, option.wait.for_worker, run + option.spread(option.transfer + option.way_back)});
    takers.set(option.node.index());
  }
  if (by_speed.size() < 2) return std::nullopt;
  const Balance ideal = balance(by_speed, request.slabs, least_piece);
  auto to_beat =
      (whole.finish(whole.spread(whole.transfer)) + whole.spread(whole.way_back)) / least_gain - split_overhead;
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
  if (takers[host_node.index()]) consider(balance(std::span(by_speed).subspan(1), request.slabs, least_piece).cut);
  consider(balance(with_transfers, request.slabs, least_piece).cut);

  std::optional<Plan> best;
  const Cut* best_cut = nullptr;
  for (const Cut& cut : cuts) {
    std::optional<Estimate> estimated = estimate(request, cut);
    if (!estimated) break;  // The others would be illegal too.
    if (estimated->finish > to_beat) continue;
    best = std::move(estimated->plan);
    best_cut = &cut;
    to_beat = estimated->finish / least_gain;
    if (ideal.finish > to_beat) break;
  }
  if (best_cut) remember(*best_cut);
  return best;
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
    estimate.plan.parts.push_back({portion.node, booking(request, last), std::move(piece), slabs});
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
