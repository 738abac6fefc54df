// A race's results, and the forms in which they are shown.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace heddle::benchmark {

struct Entry {
  double seconds = NAN;
  bool agrees = false;  // A peer's results with Heddle's; Heddle's last results with its first.
  std::string error;    // If it has no time.
};

struct Row {
  std::string workload;
  double scale = 1;
  std::vector<Entry> entries;   // For each platform, Heddle's first.
  std::vector<Entry> by_cores;  // Heddle's on each of the results' numbers of cores.

  // Heddle failed, or no peer that ran has its results; or, if none ran, its own results changed.
  bool is_wrong() const;
  double speed_up() const;  // Over the quickest peer. NaN if it is wrong, or no peer ran.
};

struct Results {
  std::vector<std::string> platforms;
  std::vector<Row> rows;
  std::vector<std::uint32_t> cores;  // Rising from 1; none unless a curve was asked for.

  double mean_speed_up() const;                        // Geometric, of the rows that have one. NaN if any is wrong.
  double mean_over_one_core(std::size_t index) const;  // Likewise, on cores[index].
};

std::string table_line(const Row& row, double scale_wanted);
std::string curve_table(const Results& results);
std::string to_json(const Results& results);
std::string to_html(const Results& results);  // A page that needs no other file.

}  // namespace heddle::benchmark
