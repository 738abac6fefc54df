// A race's results, and the forms in which they are shown.
#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace heddle::benchmark {

struct Entry {
  double seconds = NAN;
  bool agrees = false;  // With Heddle's results.
  std::string error;    // If it has no time.
};

struct Row {
  std::string workload;
  std::vector<Entry> entries;  // For each platform, Heddle's first.

  // Heddle failed, or some peer ran and none has its results.
  bool is_wrong() const;
  double speed_up() const;  // Over the quickest peer. NaN if it is wrong, or no peer ran.
};

struct Results {
  std::vector<std::string> platforms;
  std::vector<Row> rows;

  double mean_speed_up() const;  // Geometric, of the rows that have one. NaN if any is wrong.
};

std::string table_line(const Row& row);
std::string to_json(const Results& results);
std::string to_html(const Results& results);  // A page that needs no other file.

}  // namespace heddle::benchmark
