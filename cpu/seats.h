// Who is using each core. A core has one seat, held by its worker thread or by a guest: a thread of the program's that
// would otherwise wait. So there are never more threads at work than cores.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/workers.h"
#include "support/id.h"
#include "support/small_vector.h"

namespace heddle::cpu {

using SeatId = Id<struct SeatTag>;

// The pool's lock guards it, but for the words that threads wait on.
class Seats {
 public:
  using Word = std::atomic<std::uint32_t>;
  using Sleepers = SmallVector<const Word*, 4>;  // To be woken once the lock is released.

  enum class Holder : std::uint8_t { nobody, worker, guest };
  enum class Activity : std::uint8_t {
    idle,    // The holder, if any, is spinning on its bell.
    called,  // It is about to look for work.
    busy,
    asleep,  // Only a guest who has claimed the seat, on its alarm.
  };

  explicit Seats(std::uint32_t count) : states_(count), words_(count) {}

  Holder holder(SeatId seat) const { return states_[seat.index()].holder; }
  void set_activity(SeatId seat, Activity activity) { states_[seat.index()].activity = activity; }
  void vacate(SeatId seat) { states_[seat.index()] = {.is_claimed = is_claimed(seat)}; }

  // Whoever holds a claimed seat leaves it, and only the claimant takes it, by seat_claimant.
  bool is_claimed(SeatId seat) const { return states_[seat.index()].is_claimed; }
  void set_claimed(SeatId seat, bool is_claimed);
  bool seat_claimant(SeatId seat);

  // Changes when the seat is called or taken over.
  const Word& bell(SeatId seat) const { return words_[seat.index()].bell; }
  // Changes when the seat is given to its sleeping worker.
  const Word& alarm(SeatId seat) const { return words_[seat.index()].alarm; }

  // Sees to it that `wanted` seats of `cores` are about to look for work, counting those already called, and returns
  // whether it found that many. It tries them in order from the one after `origin`: those that spin and then, if
  // `sleepers` is given, those that sleep. The origin comes last, since the caller is using that core.
  bool call(runtime::CoreRange cores, std::uint32_t wanted, SeatId origin, Sleepers* sleepers);

  // Seats a guest, unless the seat has one or its worker is busy. The guest must call others to any work it leaves.
  bool take_over(SeatId seat);

  void rouse(SeatId seat, Sleepers& sleepers);
  void rouse_all(Sleepers& sleepers);

 private:
  struct State {
    Holder holder = Holder::nobody;
    Activity activity = Activity::idle;
    bool is_claimed = false;
  };
  struct alignas(128) Words {
    Word bell = 0;
    Word alarm = 0;
  };

  bool call_awake(SeatId seat);
  bool call_asleep(SeatId seat, Sleepers& sleepers);

  std::vector<State> states_;
  std::vector<Words> words_;
};

}  // namespace heddle::cpu
