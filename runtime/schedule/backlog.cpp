#include "runtime/schedule/backlog.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace heddle::runtime {

void Backlog::add(const Reservation& reservation) {
  assert(reservation.cores != 0);
  Sum& sum = waiting_[reservation.priority];
  sum.transfer += reservation.transfer;
  sum.work += reservation.work;
  sum.cores += reservation.cores;
  on_shared_link_ += reservation.on_shared_link;
}

void Backlog::note_has_data(Reservation& reservation) {
  waiting_[reservation.priority].transfer -= std::exchange(reservation.transfer, {});
  on_shared_link_ -= std::exchange(reservation.on_shared_link, {});
}

void Backlog::withdraw(const Reservation& reservation) {
  const auto found = waiting_.find(reservation.priority);
  assert(found != waiting_.end() && found->second.cores >= reservation.cores);
  found->second.transfer -= reservation.transfer;
  found->second.work -= reservation.work;
  found->second.cores -= reservation.cores;
  on_shared_link_ -= reservation.on_shared_link;
  assert(found->second.cores != 0 || (found->second.work == Duration{} && found->second.transfer == Duration{}));
  if (found->second.cores == 0) waiting_.erase(found);
}

void Backlog::start(const Reservation& reservation, Clock::time_point now, std::uint32_t node_cores) {
  withdraw(reservation);
  left_ = left(now) + reservation.work;
  reckoned_ = now;
  node_cores_ = node_cores;
  started_.work += reservation.work;
  started_.cores += reservation.cores;
}

void Backlog::end(const Reservation& reservation, Clock::time_point now) {
  assert(started_.cores >= reservation.cores && started_.work >= reservation.work);
  const Duration before = left(now);
  started_.work -= reservation.work;
  started_.cores -= reservation.cores;
  // With one core the others have not begun, whatever was expected.
  left_ = node_cores_ == 1 ? started_.work : std::min(before, started_.work);
  reckoned_ = now;
}

Duration Backlog::left(Clock::time_point now) const {
  const auto cores = static_cast<Duration::rep>(std::min<std::uint64_t>(started_.cores, node_cores_));
  return cores == 0 ? Duration{} : left_ - std::min(left_ / cores, now - reckoned_) * cores;
}

Backlog::Wait Backlog::wait(std::int64_t priority, std::uint32_t cores, Clock::time_point now,
                            std::uint32_t node_cores) const {
  // Programs that give each task a priority of its own must not make this slow.
  constexpr int max_levels = 256;
  Sum ahead{.work = left(now), .cores = started_.cores};
  int levels = 0;
  for (auto level = waiting_.begin(); level != waiting_.end() && level->first >= priority && levels++ < max_levels;
       ++level) {
    ahead.transfer += level->second.transfer;
    ahead.work += level->second.work;
    ahead.cores += level->second.cores;
  }
  return {burst_time_ + (ahead.cores + cores <= node_cores ? Duration{} : ahead.work / node_cores), ahead.transfer};
}

}  // namespace heddle::runtime
