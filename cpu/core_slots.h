// Who is using each core. A core has one slot, held by its worker thread or by a guest: a thread of the program's that
// would otherwise wait. So there are never more threads at work than cores.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/backend/nodes.h"
#include "support/id.h"
#include "support/small_vector.h"
#include "support/threads.h"

namespace heddle::cpu {

using SlotId = Id<struct SlotTag>;

// The pool's lock guards it, but for the words that threads wait on, and a worker's going away and coming back.
class CoreSlots {
 public:
  using Word = std::atomic<std::uint32_t>;
  using Sleepers = SmallVector<const Word*, 4>;  // To be woken once the lock is released.

  enum class Holder : std::uint8_t { nobody, worker, guest };
  enum class Activity : std::uint8_t {
    idle,    // The holder, if any, is spinning on its wake-up word.
    called,  // It is about to look for work.
    busy,
    asleep,  // Only a guest who has claimed the slot, on its other word.
  };

  explicit CoreSlots(std::uint32_t count) : states_(count), words_(count) { yet_to_wake_.reserve(count); }

  Holder holder(SlotId slot) const { return states_[slot.index()].holder; }
  void set_activity(SlotId slot, Activity activity) { set(slot, {holder(slot), activity, is_claimed(slot)}); }
  void vacate(SlotId slot) { set(slot, {.is_claimed = is_claimed(slot)}); }

  // An idle worker may go and help a team without the lock, unless its spin_wakeup has changed from `seen`. While it is
  // away its slot cannot be taken over, and a call reaches it but does not count on it.
  bool go_away(SlotId slot, std::uint32_t seen);
  void come_back(SlotId slot) { words_[slot.index()].is_away.store(false, std::memory_order_release); }

  // Whoever holds a claimed slot leaves it, and only the claimant takes it, by take_claimed.
  bool is_claimed(SlotId slot) const { return states_[slot.index()].is_claimed; }
  void set_claimed(SlotId slot, bool is_claimed);
  bool take_claimed(SlotId slot);

  // Changes when the slot is called or taken over.
  const Word& spin_wakeup(SlotId slot) const { return words_[slot.index()].spin_wakeup; }
  // Changes when the slot is given to its sleeping worker.
  const Word& sleep_wakeup(SlotId slot) const { return words_[slot.index()].sleep_wakeup; }

  // Sees to it that `wanted` slots of `cores` are about to look for work, counting those already called, and returns
  // whether it found that many. It tries them in order from the one after `origin`: those that spin and then, if
  // `sleepers` is given, those that sleep. The origin comes last, since the caller is using that core.
  bool call(runtime::CoreRange cores, std::uint32_t wanted, SlotId origin, Sleepers* sleepers);

  // For a notice to `wanted` slots after `origin`, which those that spin will see for themselves. Calls those that
  // sleep if `sleepers` is given, and returns whether all of them are then free to come.
  bool call_sleepers(SlotId origin, std::uint32_t wanted, Sleepers* sleepers);

  // Each wake-up is a system call, so a caller is given only a few of those that it has called. Every thread that wakes
  // must take a few more from here.
  Sleepers take_yet_to_wake();

  // Gives a guest the slot, unless the slot has one or its worker is busy. The guest must call others to any work it
  // leaves.
  bool take_over(SlotId slot);

  void rouse(SlotId slot, Sleepers& sleepers);
  void rouse_all(Sleepers& sleepers);
  static void wake(const Sleepers& sleepers) {
    for (const Word* word : sleepers) wake_on_word(word);
  }

 private:
  struct State {
    Holder holder = Holder::nobody;
    Activity activity = Activity::idle;
    bool is_claimed = false;
  };
  struct alignas(128) Words {
    Word spin_wakeup = 0;
    Word sleep_wakeup = 0;
    std::atomic<bool> is_away = false;
  };

  void set(SlotId slot, State state);
  bool call_awake(SlotId slot);
  bool call_asleep(SlotId slot, Sleepers& sleepers);

  std::vector<State> states_;
  std::vector<Words> words_;
  std::uint32_t busy_count_ = 0;
  std::vector<const Word*> yet_to_wake_;
};

}  // namespace heddle::cpu
