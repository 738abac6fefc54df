#include "commands/launch_cut.h"

#include "commands/launch_on_cpu.h"
#include "support/arithmetic.h"

namespace heddle::commands {
namespace {

using Pieces = runtime::CutGoal::Pieces;

// A link moves about this much in the time that starting a transfer takes.
constexpr std::uint64_t bytes_like_one_transfer = 64 << 10;

// A few times as long as analysing a kernel takes.
constexpr Duration worth_analysing = std::chrono::milliseconds(20);

// The finest cut whose slabs are whole parts of any CPU code for the launch.
class LaunchCut final : public runtime::Cut {
 public:
  LaunchCut(const Launch& launch, std::size_t dimension, const compiler::Extent& grain, Pieces pieces)
      : launch_(launch), dimension_(dimension), slab_groups_(grain[dimension]), pieces_(pieces) {}

  std::uint64_t slabs() const override { return divide_up(launch_.header().group_count[dimension_], slab_groups_); }
  runtime::Operands operands() const override { return launch_.operands(); }

  // Tiles are many, and have no use for what is certain to be overwritten.
  std::vector<runtime::OperandAccess> accesses(Range slabs) const override {
    return pieces_ == Pieces::for_nodes ? launch_.accesses_of(groups(slabs))
                                        : launch_.possible_accesses_of(groups(slabs));
  }

  std::string key() const override {
    std::string key = std::to_string(launch_.kernel().serial);
    for (const Binding& binding : launch_.bindings())
      key += ',' + std::to_string(binding.argument) + '+' + std::to_string(binding.offset);
    return key + ':' + static_cast<char>('0' + dimension_) + launch_.footprint().key(launch_.block());
  }

  runtime::WorkPtr piece(Range slabs) const override {
    const runtime::AccessList accesses = resolved_accesses(slabs);
    return make_ref<Launch>(launch_, groups(slabs), runtime::Accesses(accesses.data(), accesses.size()));
  }

  void run(runtime::CpuRun& whole, Range slabs, runtime::Core core) const override {
    static_cast<LaunchOnCpu&>(whole).run_groups(groups(slabs), core);
  }

 private:
  compiler::Groups groups(Range slabs) const {
    compiler::Groups groups{.end = launch_.header().group_count};
    groups.first[dimension_] = slabs.begin * slab_groups_;
    groups.end[dimension_] = std::min(slabs.end * slab_groups_, groups.end[dimension_]);
    return groups;
  }

  const Launch& launch_;
  const std::size_t dimension_;
  const std::uint64_t slab_groups_;
  const Pieces pieces_;
};

// Of the dimensions along which the two halves are apart, the one whose data is quickest to move.
std::optional<std::size_t> dimension_for_nodes(const Launch& launch, const compiler::Extent& grain) {
  std::optional<std::size_t> best;
  std::uint64_t fewest = std::numeric_limits<std::uint64_t>::max();
  for (std::size_t dimension = 0; dimension < grain.size(); ++dimension) {
    const LaunchCut cut(launch, dimension, grain, Pieces::for_nodes);
    const std::uint64_t slabs = cut.slabs();
    if (slabs < 2) continue;
    const runtime::AccessList low = cut.resolved_accesses({0, slabs / 2});
    const runtime::AccessList high = cut.resolved_accesses({slabs / 2, slabs});
    const std::array<runtime::Accesses, 2> halves{{{low.data(), low.size()}, {high.data(), high.size()}}};
    std::uint64_t bytes = 0;
    for (const runtime::Accesses half : halves)
      for (const runtime::Access& access : half) bytes += access.addresses.size() + bytes_like_one_transfer;
    if (bytes <= fewest && are_apart(halves)) std::tie(best, fewest) = std::pair(dimension, bytes);
  }
  return best;
}

// The outermost, which is almost always the one with the longest stride.
std::size_t dimension_for_caches(const Launch& launch, const compiler::Extent& grain) {
  std::size_t dimension = grain.size() - 1;
  while (dimension > 0 && launch.header().group_count[dimension] <= grain[dimension]) --dimension;
  return dimension;
}

}  // namespace

std::shared_ptr<const runtime::Cut> cut_launch(const Launch& launch, runtime::CutGoal goal) {
  KernelRecord& kernel = launch.kernel();
  if (launch.traits.divisible_items == 0) return nullptr;
  if (goal.at_stake) kernel.time_at_stake += goal.at_stake->count();
  if (goal.at_stake && kernel.time_at_stake < worth_analysing.count()) return nullptr;
  if (!launch.footprint().is_divisible()) return nullptr;
  const compiler::Extent grain = launch.program().executable().cpu_grain(kernel.id, launch.header());
  const std::optional<std::size_t> dimension =
      goal.pieces == Pieces::for_nodes ? dimension_for_nodes(launch, grain) : dimension_for_caches(launch, grain);
  return dimension ? std::make_shared<LaunchCut>(launch, *dimension, grain, goal.pieces) : nullptr;
}

}  // namespace heddle::commands
