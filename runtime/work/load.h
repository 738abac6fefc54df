// How many workers the tasks that are ready or running can keep busy.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace heddle::runtime {

class Load {
 public:
  enum class Workers : std::uint8_t { cores, accelerators, either };

  // One task's.
  struct Share {
    Workers workers = Workers::cores;
    std::uint32_t count = 0;
  };

  void add(Share share) { wanted_[static_cast<std::size_t>(share.workers)] += share.count; }
  void remove(Share share) { wanted_[static_cast<std::size_t>(share.workers)] -= share.count; }

  // Whether any of so many workers would have nothing to do. Tasks that suit either kind are taken to use these.
  bool leaves_idle(std::uint64_t cores, std::uint64_t accelerators) const {
    const auto [on_cores, on_accelerators, on_either] = wanted_;
    return cores - std::min(cores, on_cores) + accelerators - std::min(accelerators, on_accelerators) > on_either;
  }

 private:
  std::array<std::uint64_t, 3> wanted_{};
};

}  // namespace heddle::runtime
