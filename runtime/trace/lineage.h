// Which earlier tasks a task's data comes from. Unlike the graph's tracker it remembers those that have ended, so the
// answer does not depend on timing.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "runtime/work.h"
#include "support/range_map.h"

namespace heddle::runtime {

using TracedList = std::vector<std::shared_ptr<Traced>>;

class Lineage {
 public:
  // Adds to `earlier` the last writer of the bytes and, for a write, their readers since. It may add one twice.
  void add(const std::shared_ptr<Traced>& task, const Access& access, TracedList& earlier) {
    if (access.addresses.empty()) return;
    if (bytes_.segment_count() > max_segments) bytes_ = {};
    bytes_.update(access.addresses, [&](Users& users) {
      if (users.writer) earlier.push_back(users.writer);
      if (access.writes()) {
        earlier.insert(earlier.end(), users.readers.begin(), users.readers.end());
        users = {task};
      } else {
        if (users.readers.size() == max_readers) users.readers.erase(users.readers.begin());
        users.readers.push_back(task);
      }
    });
  }

  void forget(Range addresses) {
    if (!addresses.empty()) bytes_.update(addresses, [](Users& users) { users = {}; });
  }

 private:
  // Beyond these, the oldest dependencies are not shown.
  static constexpr std::size_t max_segments = 1 << 16;
  static constexpr std::size_t max_readers = 64;

  struct Users {
    std::shared_ptr<Traced> writer;
    TracedList readers;
    bool operator==(const Users&) const = default;
  };

  RangeMap<Users> bytes_;
};

}  // namespace heddle::runtime
