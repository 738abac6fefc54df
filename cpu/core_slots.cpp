#include "cpu/core_slots.h"

#include <utility>

namespace heddle::cpu {
namespace {

constexpr std::size_t wakeups_for_a_thread = 4;

// A caller signals and then looks whether the worker is away. The worker says that it is and then looks for a signal.
// Both are sequentially consistent, so at least one of them sees the other.
void signal(CoreSlots::Word& word) { ++word; }

}  // namespace

bool CoreSlots::go_away(SlotId slot, std::uint32_t seen) {
  Words& words = words_[slot.index()];
  words.is_away = true;
  if (words.spin_wakeup == seen) return true;
  come_back(slot);
  return false;
}

void CoreSlots::set(SlotId slot, State state) {
  const Activity before = std::exchange(states_[slot.index()], state).activity;
  if (before == Activity::busy) --busy_count_;
  if (state.activity == Activity::busy) ++busy_count_;
}

bool CoreSlots::call(runtime::CoreRange cores, std::uint32_t wanted, SlotId origin, Sleepers* sleepers) {
  if (busy_count_ == states_.size()) return wanted == 0;
  const bool has_origin = cores.contains(origin.index());
  const std::uint32_t start = has_origin ? origin.index() - cores.first + 1 : 0;
  const auto ask_others = [&](auto answers) {
    for (std::uint32_t step = 0; step < cores.count - (has_origin ? 1 : 0) && wanted != 0; ++step)
      if (answers(SlotId{cores.first + start + step - (start + step < cores.count ? 0 : cores.count)})) --wanted;
  };
  ask_others([&](SlotId slot) { return call_awake(slot); });
  if (sleepers) ask_others([&](SlotId slot) { return call_asleep(slot, *sleepers); });
  if (wanted != 0 && has_origin && (call_awake(origin) || (sleepers && call_asleep(origin, *sleepers)))) --wanted;
  return wanted == 0;
}

bool CoreSlots::call_sleepers(SlotId origin, std::uint32_t wanted, Sleepers* sleepers) {
  bool are_all_free = true;
  for (std::uint32_t index = origin.index(); wanted != 0; --wanted) {
    if (++index == states_.size()) index = 0;
    const State& state = states_[index];
    if (state.holder == Holder::nobody || state.activity == Activity::asleep)
      are_all_free &= sleepers && call_asleep(SlotId{index}, *sleepers);
    else
      are_all_free &= state.activity != Activity::busy;
  }
  return are_all_free;
}

CoreSlots::Sleepers CoreSlots::take_yet_to_wake() {
  Sleepers sleepers;
  for (; !yet_to_wake_.empty() && sleepers.size() < wakeups_for_a_thread; yet_to_wake_.pop_back())
    sleepers.push_back(yet_to_wake_.back());
  return sleepers;
}

bool CoreSlots::call_awake(SlotId slot) {
  State& state = states_[slot.index()];
  if (state.holder == Holder::nobody || state.activity == Activity::busy || state.activity == Activity::asleep)
    return false;
  if (state.activity == Activity::idle) signal(words_[slot.index()].spin_wakeup);
  state.activity = Activity::called;
  return !words_[slot.index()].is_away;
}

bool CoreSlots::call_asleep(SlotId slot, Sleepers& sleepers) {
  State& state = states_[slot.index()];
  if (state.is_claimed ? state.activity != Activity::asleep : state.holder != Holder::nobody) return false;
  if (!state.is_claimed) state.holder = Holder::worker;
  state.activity = Activity::called;
  signal(words_[slot.index()].sleep_wakeup);
  if (sleepers.size() < wakeups_for_a_thread)
    sleepers.push_back(&sleep_wakeup(slot));
  else
    yet_to_wake_.push_back(&sleep_wakeup(slot));
  return true;
}

bool CoreSlots::take_over(SlotId slot) {
  const State& state = states_[slot.index()];
  if (state.holder == Holder::guest || state.activity == Activity::busy || state.is_claimed) return false;
  if (state.holder == Holder::worker) {
    signal(words_[slot.index()].spin_wakeup);
    if (words_[slot.index()].is_away) return false;
  }
  set(slot, {Holder::guest, Activity::busy});
  return true;
}

void CoreSlots::set_claimed(SlotId slot, bool is_claimed) {
  states_[slot.index()].is_claimed = is_claimed;
  signal(words_[slot.index()].spin_wakeup);
}

bool CoreSlots::take_claimed(SlotId slot) {
  if (holder(slot) != Holder::nobody) return false;
  set(slot, {Holder::guest, Activity::busy, true});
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
