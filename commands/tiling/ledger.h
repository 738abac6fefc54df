// What tiling has saved and cost, and so what planning may spend. No threads, and no clock.
#pragma once

#include <cstdint>

#include "support/clock.h"

namespace heddle::commands {

// Times are those that the program waits, however many cores work. A chain's `prospect` is what tiling it might save.
class TilingLedger {
 public:
  // Of a chain that has a plan.
  struct Account {
    Duration saved{};
    std::uint32_t runs = 0;
  };

  // The share of their prospects that chains have lately saved. It starts at 1.
  double yield() const;
  // For planning a chain that is about to run. Nothing while earlier plans have yet to be repaid.
  Duration allowance(Duration prospect) const;
  void spend(Duration time) { balance_ -= time; }

  // A chain runs untiled: for want of a plan that it may yet get, since it has come before; or with no such hope.
  void note_waiting(Duration prospect);
  void note_lost(Duration prospect);

  // False for a chain that has been slower for its tiles, but now and then it is tried again.
  static bool should_tile(Account& account, Duration untiled);
  void note_tiled(Account& account, Duration prospect, Duration untiled, Duration tiled);

 private:
  void earn(Duration time);
  void note_outcome(Duration prospect, Duration saved);

  Duration balance_{};
  Duration prospects_{};  // Of the latest chains, as is the next.
  Duration saved_{};
};

}  // namespace heddle::commands
