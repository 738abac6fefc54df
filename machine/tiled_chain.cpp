#include "machine/tiled_chain.h"

#include <algorithm>
#include <ranges>

#include "machine/chain_planning.h"
#include "runtime/trace/tracer.h"
#include "support/settings.h"

namespace heddle::machine {
namespace {

using runtime::CpuPlan;

// Less than this stays in the cores' own caches anyway.
constexpr std::uint64_t least_bytes = 2 << 20;
// A core streams a byte from memory in about 0.1 ns. A launch that takes far longer is waiting for something else.
constexpr double most_nanoseconds_for_a_byte = 0.6;
constexpr std::uint64_t least_slabs_for_a_core = 8;

bool is_forced() { return settings().tiling == Tiling::always; }

Duration time_of(const TiledWork& work) { return work.expected_on(runtime::host_node).value_or(Duration{}); }

}  // namespace

TiledWork::TiledWork() = default;

TiledWork::~TiledWork() = default;

bool TiledWork::may_gain() const {
  if (settings().tiling != Tiling::when_it_pays) return is_forced();
  std::uint64_t bytes = 0;
  for (const runtime::Access& access : accesses()) bytes += access.addresses.size();
  return bytes >= least_bytes &&
         static_cast<double>(time_of(*this).count()) <= most_nanoseconds_for_a_byte * static_cast<double>(bytes);
}

CpuPlan TiledWork::plan_for_cpu() { return is_in_chain_ ? CpuPlan{.expected = Duration{}} : plan_alone(); }

void TiledWork::run_parts(std::uint64_t first, std::uint64_t end, std::byte* scratch) {
  chain_ ? chain_->run(first, end, scratch) : run_alone(first, end, scratch);
}

std::optional<CpuPlan> TiledWork::take_on(std::span<Work* const> followers, std::uint32_t cores) {
  SmallVector<TiledWork*, 16> works{this};
  for (Work* follower : followers) works.push_back(&dynamic_cast<TiledWork&>(*follower));
  std::unique_ptr<TiledChain> chain = TiledChain::make({works.data(), works.size()}, cores);
  if (!chain) return std::nullopt;

  CpuPlan plan{.parts = chain->tiles()};
  for (const TiledChain::Member& member : chain->members()) {
    const CpuPlan own = member.work->plan_alone();
    plan.scratch_bytes = std::max(plan.scratch_bytes, own.scratch_bytes);
    if (own.expected) plan.expected = plan.expected.value_or(Duration{}) + *own.expected;
  }
  for (const TiledChain::Member& member : chain->members()) member.work->is_in_chain_ = true;
  chain_ = std::move(chain);
  return plan;
}

std::unique_ptr<TiledChain> TiledChain::make(std::span<TiledWork* const> works, std::uint32_t cores) {
  works = {works.begin(), std::ranges::find_if_not(works, &TiledWork::may_gain)};
  if (works.size() < 2) return nullptr;

  Duration expected{};
  for (const TiledWork* work : works) expected += time_of(*work);
  bool is_repaid = true;
  for (TiledWork* work : works) is_repaid &= work->repays_analysis(expected / std::ssize(works));
  if (!is_repaid && !is_forced()) return nullptr;

  std::vector<Member> members;
  for (TiledWork* work : works) {
    const std::uint64_t slabs = work->cut_for_tiles();
    if (slabs < (is_forced() ? 2 : least_slabs_for_a_core * cores)) break;
    members.push_back({work, slabs});
  }
  std::shared_ptr<const TilePlan> plan = members.size() < 2 ? nullptr : plan_chain(members, cores, expected);
  if (!plan || plan->launches() < 2) return nullptr;
  members.resize(plan->launches());
  return std::make_unique<TiledChain>(std::move(members), std::move(plan));
}

Range TiledChain::Member::slabs_of(std::uint64_t tile, std::uint64_t tiles) const {
  const auto start_of = [&](std::uint64_t index) { return slabs / tiles * index + slabs % tiles * index / tiles; };
  return {start_of(tile), start_of(tile + 1)};
}

TiledChain::TiledChain(std::vector<Member> members, std::shared_ptr<const TilePlan> plan)
    : members_(std::move(members)), plan_(std::move(plan)), predecessors_ended_(plan_->predecessors.size()) {}

void TiledChain::run(std::uint64_t first, std::uint64_t end, std::byte* scratch) {
  const std::uint32_t tiles = plan_->tiles;
  SmallVector<TilePlan::Step, 32> ready;
  for (const std::uint32_t tile : std::span(plan_->starts).subspan(first, end - first)) {
    for (std::size_t launch = members_.size(); launch-- > 0;)
      if (const auto step = static_cast<TilePlan::Step>(launch * tiles + tile); plan_->predecessors[step] == 0)
        ready.push_back(step);
    while (!ready.empty()) {
      const TilePlan::Step step = ready.back();
      ready.pop_back();
      const Member& member = members_[step / tiles];
      const runtime::Span span(*member.work);
      member.work->run_slabs(member.slabs_of(step % tiles, tiles), scratch);
      for (const TilePlan::Step next : plan_->successors[step] | std::views::reverse)
        if (predecessors_ended_[next].fetch_add(1, std::memory_order_acq_rel) + 1 == plan_->predecessors[next])
          ready.push_back(next);
    }
  }
}

}  // namespace heddle::machine
