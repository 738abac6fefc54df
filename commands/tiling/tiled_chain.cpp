#include "commands/tiling/tiled_chain.h"

#include <atomic>
#include <ranges>

namespace heddle::commands {
namespace {

using runtime::CpuPlan;
using OnTimed = std::function<void(Duration)>;

class ChainOnCpu final : public runtime::CpuRun {
 public:
  ChainOnCpu(std::span<const ChainMember> members, const TilePlan& plan, const OnTimed& on_timed)
      : members_(members), plan_(plan), on_timed_(on_timed), predecessors_ended_(plan.predecessors.size()) {
    for (const ChainMember& member : members) {
      may_run_long |= runs_.emplace_back(member.work->on_cpu())->may_run_long;
      slabs_.push_back(member.cut->slabs());
    }
  }

  CpuPlan plan() override {
    CpuPlan all{.parts = plan_.tiles};
    for (const auto& run : runs_) {
      const CpuPlan own = run->plan();
      all.scratch_bytes = std::max(all.scratch_bytes, own.scratch_bytes);
      if (own.expected) all.expected = all.expected.value_or(Duration{}) + *own.expected;
    }
    return all;
  }

  void run(Range parts, runtime::Core core) override {
    const std::uint32_t tiles = plan_.tiles;
    SmallVector<TilePlan::Piece, 32> ready;
    for (const std::uint32_t tile : std::span(plan_.starts).subspan(parts.begin, parts.size())) {
      for (std::size_t member = members_.size(); member-- > 0;)
        if (const auto piece = static_cast<TilePlan::Piece>(member * tiles + tile); plan_.predecessors[piece] == 0)
          ready.push_back(piece);
      while (!ready.empty()) {
        const TilePlan::Piece piece = ready.back();
        ready.pop_back();
        const std::size_t member = piece / tiles;
        const runtime::Span span(members_[member].traced);
        members_[member].cut->run(*runs_[member], slabs_of_tile(slabs_[member], piece % tiles, tiles), core);
        for (const TilePlan::Piece next : plan_.successors[piece] | std::views::reverse)
          if (predecessors_ended_[next].fetch_add(1, std::memory_order_acq_rel) + 1 == plan_.predecessors[next])
            ready.push_back(next);
      }
    }
  }

  void learn(Duration one_core_time, bool /*was_weighed*/) override { on_timed_(one_core_time); }

  void finish() override {
    for (const auto& run : runs_) run->finish();
  }

 private:
  const std::span<const ChainMember> members_;
  const TilePlan& plan_;
  const OnTimed& on_timed_;
  std::vector<std::unique_ptr<runtime::CpuRun>> runs_;  // By member, as is the next.
  std::vector<std::uint64_t> slabs_;
  std::vector<std::atomic<std::uint32_t>> predecessors_ended_;  // By piece.
};

class TiledChain final : public runtime::Work {
 public:
  TiledChain(std::vector<ChainMember> members, std::shared_ptr<const TilePlan> plan, OnTimed on_timed)
      : members_(std::move(members)), plan_(std::move(plan)), on_timed_(std::move(on_timed)) {
    for (const ChainMember& member : members_) add_accesses(member.work->accesses());
    traits.may_run_long = true;
    traits.affinity = runtime::Affinity::compute;
  }

  bool suits(runtime::NodeId node) const override { return node == runtime::host_node; }
  std::optional<Duration> expected_on(runtime::NodeId /*node*/) const override {
    Duration sum{};
    for (const ChainMember& member : members_) sum += member.work->pace().value_or(Duration{});
    return sum;
  }
  std::unique_ptr<runtime::CpuRun> on_cpu() const override {
    return std::make_unique<ChainOnCpu>(members_, *plan_, on_timed_);
  }

 private:
  const std::vector<ChainMember> members_;
  const std::shared_ptr<const TilePlan> plan_;
  const OnTimed on_timed_;
};

}  // namespace

Range slabs_of_tile(std::uint64_t slabs, std::uint64_t tile, std::uint64_t tiles) {
  const auto start_of = [&](std::uint64_t index) { return slabs / tiles * index + slabs % tiles * index / tiles; };
  return {start_of(tile), start_of(tile + 1)};
}

runtime::WorkPtr tiled_chain(std::vector<ChainMember> members, std::shared_ptr<const TilePlan> plan, OnTimed on_timed) {
  return make_ref<TiledChain>(std::move(members), std::move(plan), std::move(on_timed));
}

}  // namespace heddle::commands
