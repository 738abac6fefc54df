#include "cpu/numa.h"

#include <algorithm>

namespace heddle::cpu {

std::vector<Stripe> stripes_of(std::size_t bytes, std::span<const NumaNode> nodes) {
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
  std::vector<Stripe> stripes;
  std::size_t offset = 0;
  for (const NumaNode& node : nodes) {
    const std::uint32_t all = nodes.back().cores.first + nodes.back().cores.count;
    const std::uint32_t so_far = node.cores.first + node.cores.count;
    const std::size_t nearest = (bytes / all * so_far + huge_page_bytes / 2) / huge_page_bytes * huge_page_bytes;
    const std::size_t end = so_far == all ? bytes : std::min(nearest, bytes);
    if (end > offset) stripes.push_back({offset, end - offset, node.system_index});
    offset = end;
  }
  return stripes;
}

ShareOrder share_order(SlotId slot, SlotId leader, runtime::CoreRange team, std::uint32_t shares,
                       std::span<const NumaNode> nodes) {
  if (nodes.empty() || shares != team.count)
    return {(slot.index() + team.count - leader.index()) % team.count % shares, {0, shares}};
  const std::uint32_t place = slot == leader ? team.first : slot.index() == team.first ? leader.index() : slot.index();
  const runtime::CoreRange node =
      std::ranges::find_if(nodes, [&](const NumaNode& node) { return node.cores.contains(place); })->cores;
  const std::uint32_t first = std::max(node.first, team.first);
  const std::uint32_t end = std::min(node.first + node.count, team.first + team.count);
  return {place - team.first, {first - team.first, end - first}};
}

}  // namespace heddle::cpu
