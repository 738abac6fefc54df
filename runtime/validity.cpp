#include "runtime/validity.h"

#include <bit>

namespace heddle::runtime {

std::vector<Validity::Gap> Validity::gaps(Range range, NodeId node) const {
  std::vector<Gap> gaps;
  if (range.empty()) return gaps;
  holders_.for_each(range, [&](Range piece, const NodeSet& holders) {
    if (holders.none() || holders[node.index()]) return;
    const NodeId source{static_cast<std::uint32_t>(std::countr_zero(holders.to_ullong()))};
    if (!gaps.empty() && gaps.back().source == source && gaps.back().range.end == piece.begin)
      gaps.back().range.end = piece.end;
    else
      gaps.push_back({piece, source});
  });
  return gaps;
}

std::uint64_t Validity::bytes_held(Range range, NodeId node) const {
  std::uint64_t bytes = 0;
  holders_.for_each(range, [&](Range piece, const NodeSet& holders) {
    if (holders[node.index()]) bytes += piece.size();
  });
  return bytes;
}

template <class Change>
void Validity::change(Range range, Change change) {
  holders_.update(range, change);
  holders_.join_ends(range);
}

void Validity::record_copy(Range range, NodeId node) {
  change(range, [&](NodeSet& holders) { holders.set(node.index()); });
}

void Validity::record_write(Range range, NodeId node) {
  change(range, [&](NodeSet& holders) { holders.reset().set(node.index()); });
}

void Validity::record_drop(Range range, NodeId node) {
  change(range, [&](NodeSet& holders) { holders.reset(node.index()); });
}

}  // namespace heddle::runtime
