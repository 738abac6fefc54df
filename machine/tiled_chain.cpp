#include "machine/tiled_chain.h"

#include <algorithm>
#include <ranges>

#include "machine/chain_planning.h"
#include "machine/kernel_record.h"
#include "machine/kernel_work.h"
#include "support/settings.h"

namespace heddle::machine {
namespace {

using namespace std::chrono_literals;
using runtime::Duration;

// Less than this stays in the cores' own caches anyway, or has too few work-items to cut finely.
constexpr std::uint64_t least_bytes = 2 << 20;
constexpr double least_items = 16384;
// A core streams a byte from memory in about 0.1 ns. A launch that takes far longer is waiting for something else.
constexpr double most_nanoseconds_for_a_byte = 0.6;
// A kernel is analysed once its chains have taken a few times as long as that does.
constexpr Duration worth_analysing = 20ms;
constexpr std::uint64_t least_slabs_for_a_core = 8;

bool is_forced() { return settings().tiling == Tiling::always; }

// Along the outermost dimension, which is almost always the one with the longest stride.
Cut cut_for_tiles(const KernelWork& launch) {
  const compiler::Extent grain = launch.cpu_grain();
  std::size_t dimension = grain.size() - 1;
  while (dimension > 0 && launch.header().group_count[dimension] <= grain[dimension]) --dimension;
  return cut_along(dimension, launch.header(), grain);
}

}  // namespace

bool TiledChain::may_gain(const KernelWork& launch) {
  if (settings().tiling != Tiling::when_it_pays) return is_forced();
  if (launch.items() < least_items) return false;
  std::uint64_t bytes = 0;
  for (const Binding& binding : launch.bindings()) bytes += binding.slice.bytes;
  const Duration time = launch.expected_on(runtime::host_node).value_or(Duration{});
  return bytes >= least_bytes &&
         static_cast<double>(time.count()) <= most_nanoseconds_for_a_byte * static_cast<double>(bytes);
}

std::unique_ptr<TiledChain> TiledChain::make(std::span<KernelWork* const> launches, std::uint32_t cores) {
  const auto time_of = [](const KernelWork* launch) {
    return launch->expected_on(runtime::host_node).value_or(Duration{});
  };
  launches = {launches.begin(),
              std::ranges::find_if_not(launches, [](const KernelWork* any) { return may_gain(*any); })};
  if (launches.size() < 2) return nullptr;

  Duration expected{};
  for (const KernelWork* launch : launches) expected += time_of(launch);
  for (const KernelWork* launch : launches)
    launch->record().time_in_chains += (expected / std::ssize(launches)).count();
  const auto is_unrepaid = [](const KernelWork* launch) {
    return Duration(launch->record().time_in_chains) < worth_analysing;
  };
  if (!is_forced() && std::ranges::any_of(launches, is_unrepaid)) return nullptr;

  std::vector<Member> members;
  for (KernelWork* launch : launches) {
    const Cut cut = cut_for_tiles(*launch);
    if (cut.slabs < (is_forced() ? 2 : least_slabs_for_a_core * cores) || !launch->footprint().is_divisible()) break;
    members.push_back({launch, cut});
  }
  std::shared_ptr<const TilePlan> plan = members.size() < 2 ? nullptr : plan_chain(members, cores, expected);
  if (!plan || plan->launches() < 2) return nullptr;
  members.resize(plan->launches());
  return std::make_unique<TiledChain>(std::move(members), std::move(plan));
}

runtime::Range TiledChain::Member::slabs_of(std::uint64_t tile, std::uint64_t tiles) const {
  const auto start_of = [&](std::uint64_t index) {
    return cut.slabs / tiles * index + cut.slabs % tiles * index / tiles;
  };
  return {start_of(tile), start_of(tile + 1)};
}

TiledChain::TiledChain(std::vector<Member> members, std::shared_ptr<const TilePlan> plan)
    : members_(std::move(members)), plan_(std::move(plan)), predecessors_ended_(plan_->predecessors.size()) {}

void TiledChain::run(std::uint64_t first, std::uint64_t end, std::byte* scratch) {
  const std::uint32_t tiles = plan_->tiles;
  runtime::SmallVector<TilePlan::Step, 32> ready;
  for (std::uint64_t tile = first; tile < end; ++tile) {
    for (std::size_t launch = members_.size(); launch-- > 0;)
      if (const auto step = static_cast<TilePlan::Step>(launch * tiles + tile); plan_->predecessors[step] == 0)
        ready.push_back(step);
    while (!ready.empty()) {
      const TilePlan::Step step = ready.back();
      ready.pop_back();
      const Member& member = members_[step / tiles];
      member.launch->run_slabs(member.cut, member.slabs_of(step % tiles, tiles), scratch);
      for (const TilePlan::Step next : plan_->successors[step] | std::views::reverse)
        if (predecessors_ended_[next].fetch_add(1, std::memory_order_acq_rel) + 1 == plan_->predecessors[next])
          ready.push_back(next);
    }
  }
}

}  // namespace heddle::machine
