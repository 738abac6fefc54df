#include "cpu/seats.h"

namespace heddle::cpu {
namespace {

// Only the holder of the lock writes, so this needs no atomic increment.
void ring(Seats::Word& word) { word.store(word.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

}  // namespace

std::uint32_t Seats::call(runtime::CoreRange cores, std::uint32_t wanted, SeatId origin, Sleepers* sleepers) {
  const std::uint32_t start = cores.contains(origin.index()) ? origin.index() - cores.first + 1 : 0;
  const auto for_each_seat = [&](auto answers) {
    for (std::uint32_t step = 0; step < cores.count && wanted != 0; ++step) {
      const std::uint32_t index = cores.first + (start + step) % cores.count;
      if (answers(states_[index], words_[index])) --wanted;
    }
  };

  for_each_seat([](State& state, Words& words) {
    if (state.holder == Holder::nobody || state.activity == Activity::busy) return false;
    if (state.activity == Activity::idle) ring(words.bell);
    state.activity = Activity::called;
    return true;
  });

  std::uint32_t left_asleep = 0;
  for_each_seat([&](State& state, Words& words) {
    if (state.holder != Holder::nobody) return false;
    if (sleepers) {
      state = {Holder::worker, Activity::called};
      ring(words.alarm);
      sleepers->push_back(&words.alarm);
    } else {
      ++left_asleep;
    }
    return true;
  });
  return left_asleep;
}

bool Seats::take_over(SeatId seat) {
  State& state = states_[seat.index()];
  if (state.holder == Holder::guest || state.activity == Activity::busy) return false;
  if (state.holder == Holder::worker) ring(words_[seat.index()].bell);
  state = {Holder::guest, Activity::busy};
  return true;
}

void Seats::rouse_all(Sleepers& sleepers) {
  for (Words& words : words_) {
    ring(words.bell);
    ring(words.alarm);
    sleepers.push_back(&words.alarm);
  }
}

}  // namespace heddle::cpu
