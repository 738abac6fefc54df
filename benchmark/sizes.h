// The numbers of a workload that `--scale` changes, as its `//*` lines list them:
//
//   1024, 1048576^2    The number is multiplied by the factor, or by that power of it.
//   1048576^2%2048     It also stays a multiple of 2048.
//   262144^2+1         This is the number 262145, of which only 262144 grows.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace heddle::benchmark {

class ScaledSizes {
 public:
  // Takes NUMBER[^POWER][%MULTIPLE][+EXTRA]. Throws std::invalid_argument.
  void add(const std::string& word);
  // A launch has `global` work-items along a dimension, in groups of `group`.
  void note_launch(std::uint64_t global, std::uint64_t group);

  // The factor nearest to `wanted` that leaves every launch whole groups. Rounding each number by itself would not do:
  // buffers would no longer fit their launches. It is 1 if no number is listed.
  double nearest_factor(double wanted) const;
  // `number` itself if it is not listed. Throws std::invalid_argument if the result is too large.
  std::uint64_t scaled(std::uint64_t number, double factor) const;

 private:
  struct Size {
    std::uint64_t base = 0;  // The part that grows.
    int power = 1;
    std::uint64_t multiple = 0;  // What that part must stay a multiple of; 0 if it may be rounded up.
  };

  std::map<std::uint64_t, Size> sizes_;  // By the number as the workload's lines have it.
};

}  // namespace heddle::benchmark
