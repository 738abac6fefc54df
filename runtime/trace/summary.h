// The totals for each name of task.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/backend/nodes.h"
#include "support/clock.h"

namespace heddle::runtime {

struct Totals {
  std::uint64_t tasks = 0;
  Duration busy{};  // Summed over the workers.
  std::uint64_t bytes_fetched = 0;
  std::map<std::uint32_t, std::uint64_t> tasks_on;  // By node. A split task counts on each of its nodes.
};

using TotalsByName = std::map<std::string, Totals, std::less<>>;

// A table, the busiest first.
inline std::vector<std::string> summary_table(const TotalsByName& all, std::span<const std::string> nodes) {
  std::multimap<Duration, const TotalsByName::value_type*, std::greater<>> rows;
  std::size_t width = 4;
  for (const auto& row : all) {
    if (row.second.tasks_on.empty()) continue;
    rows.emplace(row.second.busy, &row);
    width = std::clamp<std::size_t>(row.first.size(), width, 40);
  }
  std::vector<std::string> lines;
  const auto add = [&](std::string_view name, auto tasks, auto busy, auto bytes, std::string_view where) {
    lines.push_back(fmt::format("{:{}} {:>9} {:>12} {:>14}  {}", name, width, tasks, busy, bytes, where));
  };
  if (!rows.empty()) add("task", "count", "busy ms", "bytes fetched", "workers");
  for (const auto& [busy, row] : rows) {
    std::string where;
    for (const auto& [node, count] : row->second.tasks_on)
      where += fmt::format("{}{} x{}", where.empty() ? "" : ", ", nodes[node], count);
    add(row->first, row->second.tasks, fmt::format("{:.3f}", std::chrono::duration<double, std::milli>(busy).count()),
        row->second.bytes_fetched, where);
  }
  return lines;
}

}  // namespace heddle::runtime
