#include "runtime/work/cut.h"

#include <algorithm>
#include <array>

#include "support/range_map.h"

namespace heddle::runtime {

AccessList resolve(const Operands& operands, std::span<const OperandAccess> accesses) {
  struct Boundary {
    Location at;
    Mode mode;
    int change;
  };
  SmallVector<Boundary, 16> boundaries;
  for (const auto& [operand, offsets, mode] : accesses) {
    const auto& [start, bytes] = operands[operand].slice;
    if (offsets.begin >= bytes) continue;
    boundaries.push_back({start + offsets.begin, mode, 1});
    boundaries.push_back({start + std::min(offsets.end, bytes), mode, -1});
  }
  std::sort(boundaries.begin(), boundaries.end(), [](const Boundary& a, const Boundary& b) {
    return a.at.handle() != b.at.handle() ? std::less()(a.at.handle(), b.at.handle()) : a.at.host() < b.at.host();
  });

  AccessList resolved;
  std::array<int, 3> open{};
  const auto is_open = [&](Mode mode) { return open[static_cast<std::size_t>(mode)] > 0; };
  for (std::size_t index = 0; index + 1 < boundaries.size(); ++index) {
    const auto& [at, changed, change] = boundaries[index];
    open[static_cast<std::size_t>(changed)] += change;
    if (open == decltype(open){} || boundaries[index + 1].at.host() == at.host()) continue;
    const Mode mode = is_open(Mode::overwrite) && !is_open(Mode::read)    ? Mode::overwrite
                      : is_open(Mode::overwrite) || is_open(Mode::update) ? Mode::update
                                                                          : Mode::read;
    const Slice slice{at, static_cast<std::size_t>(boundaries[index + 1].at.host() - at.host())};
    if (!resolved.empty() && resolved.back().mode == mode && resolved.back().handle.get() == at.handle() &&
        resolved.back().addresses.end == slice.addresses().begin)
      resolved.back().addresses.end += slice.bytes;
    else
      resolved.emplace_back(slice, mode);
  }
  return resolved;
}

bool are_apart(std::span<const Accesses> lists) {
  RangeMap<const Accesses*> writers;
  bool are_apart = true;
  for (const Accesses& list : lists)
    for (const Access& access : list)
      if (access.writes() && !access.addresses.empty())
        writers.update(access.addresses, [&](const Accesses*& writer) {
          are_apart = are_apart && (!writer || writer == &list);
          writer = &list;
        });
  for (const Accesses& list : lists)
    for (const Access& access : list)
      if (!access.addresses.empty())
        writers.for_each(access.addresses,
                         [&](Range, const Accesses* writer) { are_apart = are_apart && writer == &list; });
  return are_apart;
}

}  // namespace heddle::runtime
