#include "benchmark/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

namespace heddle::benchmark {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char letter : text)
    safe += std::string_view("<>&\"'").find(letter) == std::string_view::npos ? std::string(1, letter)
                                                                              : fmt::format("&#{};", int{letter});
  return safe;
}

std::string verdict(const Row& row) {
  if (row.is_wrong()) return row.entries.front().error.empty() ? "WRONG" : "FAILED";
  return std::isnan(row.speed_up()) ? "not compared" : fmt::format("{:.2f}x", row.speed_up());
}

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>heddle bench</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em; color: #222; }
table { width: 100%; border-collapse: collapse; } tr { border-top: 1px solid #ddd; }
th, td { padding: .4em; text-align: left; } td:last-child { width: 65%; font-size: 13px; white-space: nowrap; }
i { display: inline-block; height: .9em; min-width: 2px; margin-right: .5em; background: #888; } li i { width: 2em; }
.p0 { background: #0072b2; } .p1 { background: #e69f00; } .p2 { background: #009e73; } .p3 { background: #cc79a7; }
</style></head><body><h1>heddle bench</h1>
<p>Each bar is the best time of one platform, so shorter is better. Each workload has its own scale.</p><ul>
)";

double over_one_core(const Row& row, std::size_t index) {
  return row.by_cores.front().seconds / row.by_cores[index].seconds;
}

Json to_json(std::span<const Entry> entries) {
  Json list = Json::array();
  for (const Entry& entry : entries)
    list.push_back(entry.error.empty() ? Json{{"seconds", entry.seconds}, {"agrees", entry.agrees}}
                                       : Json{{"error", entry.error}});
  return list;
}

std::string curve_html(const Results& results) {
  if (results.cores.empty()) return {};
  std::string table = "<h2>Cores</h2><table><tr><th>Cores</th><th>Heddle's mean speed-up over one core</th></tr>\n";
  for (std::size_t index = 0; index < results.cores.size(); ++index) {
    const double mean = results.mean_over_one_core(index);
    table += fmt::format(R"(<tr><td>{}</td><td><i class="p0" style="width:{:.1f}%"></i>{}</td></tr>)",
                         results.cores[index], std::isnan(mean) ? 0 : 70 * mean / results.cores.back(),
                         std::isnan(mean) ? "failed" : fmt::format("{:.2f}x", mean));
  }
  return table + "</table>";
}

}  // namespace

bool Row::is_wrong() const {
  if (!std::ranges::all_of(by_cores, &Entry::agrees)) return true;
  const auto peers = std::span(entries).subspan(1);
  const auto has_run = [](const Entry& entry) { return entry.error.empty(); };
  if (!has_run(entries.front())) return true;
  return std::ranges::any_of(peers, has_run) ? std::ranges::none_of(peers, &Entry::agrees) : !entries.front().agrees;
}

double Row::speed_up() const {
  double quickest = NAN;
  for (const Entry& peer : std::span(entries).subspan(1)) quickest = std::fmin(quickest, peer.seconds);
  return is_wrong() ? NAN : quickest / entries.front().seconds;
}

double Results::mean_speed_up() const {
  double logarithms = 0;
  double count = 0;
  for (const Row& row : rows) {
    if (row.is_wrong()) return NAN;
    if (std::isnan(row.speed_up())) continue;
    logarithms += std::log(row.speed_up());
    ++count;
  }
  return count == 0 ? NAN : std::exp(logarithms / count);
}

double Results::mean_over_one_core(std::size_t index) const {
  double logarithms = 0;
  for (const Row& row : rows) logarithms += row.is_wrong() ? NAN : std::log(over_one_core(row, index));
  return std::exp(logarithms / static_cast<double>(rows.size()));
}

std::string curve_table(const Results& results) {
  const auto line = [&](const std::string& name, const auto& cell) {
    std::string text = fmt::format("{:20}", name);
    for (std::size_t index = 0; index < results.cores.size(); ++index) text += fmt::format("{:>9}", cell(index));
    return text + '\n';
  };
  const auto times = [](double ratio) { return std::isnan(ratio) ? "failed" : fmt::format("{:.2f}x", ratio); };
  std::string table = "Heddle's speed-up over one core\n";
  table += line("cores", [&](std::size_t index) { return results.cores[index]; });
  for (const Row& row : results.rows)
    table += line(row.workload, [&](std::size_t index) {
      return row.by_cores[index].agrees ? times(over_one_core(row, index)) : "WRONG";
    });
  return table + line("Geometric mean", [&](std::size_t index) { return times(results.mean_over_one_core(index)); });
}

std::string table_line(const Row& row, double scale_wanted) {
  std::string line = fmt::format("{:20}", row.workload);
  for (const Entry& entry : row.entries)
    line += entry.error.empty() ? fmt::format("{:10.2f} ms", entry.seconds * 1e3) : fmt::format("{:>13}", "failed");
  line += fmt::format(" {:>8}", verdict(row));
  for (std::size_t peer = 1; peer < row.entries.size() && !row.is_wrong(); ++peer)
    if (row.entries[peer].error.empty() && !row.entries[peer].agrees) line += fmt::format("  ({} differs)", peer + 1);
  if (const std::string scale = fmt::format("{:.3g}", row.scale); scale != fmt::format("{:.3g}", scale_wanted))
    line += fmt::format("  (at scale {})", scale);
  return line;
}

std::string to_json(const Results& results) {
  Json workloads = Json::array();
  for (const Row& row : results.rows) {
    workloads.push_back({{"name", row.workload},
                         {"results", to_json(row.entries)},
                         {"wrong", row.is_wrong()},
                         {"speed_up", row.speed_up()},
                         {"scale", row.scale}});
    if (!results.cores.empty()) workloads.back()["by_cores"] = to_json(row.by_cores);
  }
  Json report{{"version", 1},
              {"platforms", results.platforms},
              {"workloads", workloads},
              {"speed_up", results.mean_speed_up()}};
  for (std::size_t index = 0; index < results.cores.size(); ++index)
    report["curve"].push_back({{"cores", results.cores[index]}, {"speed_up", results.mean_over_one_core(index)}});
  return dump(report);
}

std::string to_html(const Results& results) {
  std::string page(page_start);
  for (std::size_t index = 0; index < results.platforms.size(); ++index)
    page += fmt::format("<li><i class=\"p{}\"></i>{}</li>\n", index, escaped(results.platforms[index]));
  page += "</ul>\n";
  if (const double mean = results.mean_speed_up(); !std::isnan(mean))
    page += fmt::format("<p>Geometric mean over the quickest peer: <b>{:.2f}x</b></p>\n", mean);
  page += "<table><tr><th>Workload</th><th>Speed-up</th><th>Time</th></tr>\n";
  for (const Row& row : results.rows) {
    double longest = 0;
    for (const Entry& entry : row.entries) longest = std::fmax(longest, entry.seconds);
    page += fmt::format("<tr><td>{}</td><td>{}</td><td>", escaped(row.workload), verdict(row));
    for (std::size_t index = 0; const Entry& entry : row.entries) {
      const bool has_run = entry.error.empty();
      page += fmt::format(R"(<div title="{}"><i class="p{}" style="width:{:.1f}%"></i>{}{}</div>)",
                          escaped(has_run ? results.platforms[index] : entry.error), index,
                          has_run ? 70 * entry.seconds / longest : 0,
                          has_run ? fmt::format("{:.2f} ms", entry.seconds * 1e3) : "failed",
                          has_run && !entry.agrees ? ", results differ" : "");
      ++index;
    }
    page += "</td></tr>\n";
  }
  return page + "</table>" + curve_html(results) + "</body></html>\n";
}

}  // namespace heddle::benchmark
