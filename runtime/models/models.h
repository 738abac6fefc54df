// The timings of every kind of work that this machine has met.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/models/timings.h"

namespace heddle::runtime {

// From any thread.
class Models {
 public:
  // Past this, the least recently used that nothing holds are forgotten.
  static constexpr std::size_t max_works = 2000;

  // One series of one work, in terms that hold on another run or machine.
  struct Record {
    std::string work;
    std::string processor;
    Size size;
    std::vector<double> rates;
  };

  // The name of each node's processor. Those with the same name are of one kind.
  explicit Models(std::span<const std::string> processors);

  // With the host alone nothing is placed, so each call gives new timings.
  std::shared_ptr<Timings> timings(std::string_view work);

  // Starts from what an earlier run learned. Comes before any other call.
  void recall(std::span<const Record> records);
  // Of the works that this run has asked for, least recently first.
  std::vector<Record> learned() const;

 private:
  struct Entry {
    std::shared_ptr<Timings> timings;
    std::uint64_t last_use = 0;  // 0 if it was only recalled.
  };

  void forget_oldest();

  std::vector<KindId> kind_of_node_;
  std::vector<std::string> kind_names_;
  mutable std::mutex mutex_;  // Guards the rest.
  std::map<std::string, Entry, std::less<>> works_;
  std::uint64_t uses_ = 0;
  std::size_t forget_at_ = 2 * max_works;
};

}  // namespace heddle::runtime
