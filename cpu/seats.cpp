#include "cpu/seats.h"

namespace heddle::cpu {
namespace {

// Only the holder of the lock writes, so this needs no atomic increment.
void ring(Seats::Word& word) { word.store(word.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

}  // namespace

bool Seats::call(runtime::CoreRange cores, std::uint32_t wanted, SeatId origin, Sleepers* sleepers) {
  const bool has_origin = cores.contains(origin.index());
  const std::uint32_t start = has_origin ? origin.index() - cores.first + 1 : 0;
  const auto ask_others = [&](auto answers) {
    for (std::uint32_t step = 0; step < cores.count - (has_origin ? 1 : 0) && wanted != 0; ++step)
      if (answers(SeatId{cores.first + (start + step) % cores.count})) --wanted;
  };
  ask_others([&](SeatId seat) { return call_awake(seat); });
  if (sleepers) ask_others([&](SeatId seat) { return call_asleep(seat, *sleepers); });
  if (wanted != 0 && has_origin && (call_awake(origin) || (sleepers && call_asleep(origin, *sleepers)))) --wanted;
  return wanted == 0;
}

bool Seats::call_awake(SeatId seat) {
  State& state = states_[seat.index()];
  if (state.holder == Holder::nobody || state.activity == Activity::busy || state.activity == Activity::asleep)
    return false;
  if (state.activity == Activity::idle) ring(words_[seat.index()].bell);
  state.activity = Activity::called;
  return true;
}

bool Seats::call_asleep(SeatId seat, Sleepers& sleepers) {
  State& state = states_[seat.index()];
  if (state.is_claimed ? state.activity != Activity::asleep : state.holder != Holder::nobody) return false;
  if (!state.is_claimed) state.holder = Holder::worker;
  state.activity = Activity::called;
  ring(words_[seat.index()].alarm);
  sleepers.push_back(&alarm(seat));
  return true;
}

bool Seats::take_over(SeatId seat) {
  State& state = states_[seat.index()];
  if (state.holder == Holder::guest || state.activity == Activity::busy || state.is_claimed) return false;
  if (state.holder == Holder::worker) ring(words_[seat.index()].bell);
  state = {Holder::guest, Activity::busy};
  return true;
}

void Seats::set_claimed(SeatId seat, bool is_claimed) {
  states_[seat.index()].is_claimed = is_claimed;
  ring(words_[seat.index()].bell);
}

bool Seats::seat_claimant(SeatId seat) {
  if (holder(seat) != Holder::nobody) return false;
  states_[seat.index()] = {Holder::guest, Activity::busy, true};
  return true;
}

void Seats::rouse(SeatId seat, Sleepers& sleepers) {
  ring(words_[seat.index()].bell);
  ring(words_[seat.index()].alarm);
  sleepers.push_back(&alarm(seat));
}

void Seats::rouse_all(Sleepers& sleepers) {
  for (std::uint32_t core = 0; core < states_.size(); ++core) rouse(SeatId{core}, sleepers);
}

}  // namespace heddle::cpu
