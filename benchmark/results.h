// A race's results, and the forms in which they are shown.
#pragma once

#include <cmath>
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
  std::vector<Entry> entries;  // For each platform, Heddle's first.

  // Heddle failed, or no peer that ran has its results; or, if none ran, its own results changed.
  bool is_wrong() const;
  double speed_up() const;  // Over the quickest peer. NaN if it is wrong, or no peer ran.
};

struct Results {
  std::vector<std::string> platforms;
  std::vector<Row> rows;

  double mean_speed_up() const;  // Geometric, of the rows that have one. NaN if any is wrong.
};

std::string table_line(const Row& row, double scale_wanted);
std::string to_json(const Results& results);
std::string to_html(const Results& results);  // A page that needs no other file.

}  // namespace heddle::benchmark
