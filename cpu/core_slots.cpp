#include "cpu/core_slots.h"

namespace heddle::cpu {
namespace {

// Only the holder of the lock writes, so this needs no atomic increment.
void signal(CoreSlots::Word& word) { word.store(word.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

}  // namespace

bool CoreSlots::call(runtime::CoreRange cores, std::uint32_t wanted, SlotId origin, Sleepers* sleepers) {
  const bool has_origin = cores.contains(origin.index());
  const std::uint32_t start = has_origin ? origin.index() - cores.first + 1 : 0;
  const auto ask_others = [&](auto answers) {
    for (std::uint32_t step = 0; step < cores.count - (has_origin ? 1 : 0) && wanted != 0; ++step)
      if (answers(SlotId{cores.first + (start + step) % cores.count})) --wanted;
  };
  ask_others([&](SlotId slot) { return call_awake(slot); });
  if (sleepers) ask_others([&](SlotId slot) { return call_asleep(slot, *sleepers); });
  if (wanted != 0 && has_origin && (call_awake(origin) || (sleepers && call_asleep(origin, *sleepers)))) --wanted;
  return wanted == 0;
}

bool CoreSlots::call_awake(SlotId slot) {
  State& state = states_[slot.index()];
  if (state.holder == Holder::nobody || state.activity == Activity::busy || state.activity == Activity::asleep)
    return false;
  if (state.activity == Activity::idle) signal(words_[slot.index()].spin_wakeup);
  state.activity = Activity::called;
  return true;
}

bool CoreSlots::call_asleep(SlotId slot, Sleepers& sleepers) {
  State& state = states_[slot.index()];
  if (state.is_claimed ? state.activity != Activity::asleep : state.holder != Holder::nobody) return false;
  if (!state.is_claimed) state.holder = Holder::worker;
  state.activity = Activity::called;
  signal(words_[slot.index()].sleep_wakeup);
  sleepers.push_back(&sleep_wakeup(slot));
  return true;
}

bool CoreSlots::take_over(SlotId slot) {
  State& state = states_[slot.index()];
  if (state.holder == Holder::guest || state.activity == Activity::busy || state.is_claimed) return false;
  if (state.holder == Holder::worker) signal(words_[slot.index()].spin_wakeup);
  state = {Holder::guest, Activity::busy};
  return true;
}

void CoreSlots::set_claimed(SlotId slot, bool is_claimed) {
  states_[slot.index()].is_claimed = is_claimed;
  signal(words_[slot.index()].spin_wakeup);
}

bool CoreSlots::take_claimed(SlotId slot) {
  if (holder(slot) != Holder::nobody) return false;
  states_[slot.index()] = {Holder::guest, Activity::busy, true};
  return true;
}

void CoreSlots::rouse(SlotId slot, Sleepers& sleepers) {
  signal(words_[slot.index()].spin_wakeup);
  signal(words_[slot.index()].sleep_wakeup);
  sleepers.push_back(&sleep_wakeup(slot));
}

void CoreSlots::rouse_all(Sleepers& sleepers) {
  for (std::uint32_t core = 0; core < states_.size(); ++core) rouse(SlotId{core}, sleepers);
}

}  // namespace heddle::cpu
