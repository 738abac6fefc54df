#include "runtime/placement/backlog.h"

#include <algorithm>
#include <utility>

namespace heddle::runtime {

void Backlog::add(const Booking& booking) {
  Sum& sum = waiting_[booking.priority];
  sum.transfer += booking.transfer;
  sum.work += booking.work;
  sum.cores += booking.cores;
  on_shared_link_ += booking.on_shared_link;
}

void Backlog::note_has_data(Booking& booking) {
  waiting_[booking.priority].transfer -= std::exchange(booking.transfer, {});
  on_shared_link_ -= std::exchange(booking.on_shared_link, {});
}

void Backlog::withdraw(const Booking& booking) {
  const auto found = waiting_.find(booking.priority);
  found->second.transfer -= booking.transfer;
  found->second.work -= booking.work;
  found->second.cores -= booking.cores;
  on_shared_link_ -= booking.on_shared_link;
  if (found->second.cores == 0) waiting_.erase(found);
}

void Backlog::start(const Booking& booking, Clock::time_point now, std::uint32_t node_cores) {
  withdraw(booking);
  left_ = left(now) + booking.work;
  reckoned_ = now;
  node_cores_ = node_cores;
  started_.work += booking.work;
  started_.cores += booking.cores;
}

void Backlog::end(const Booking& booking, Clock::time_point now) {
  const Duration before = left(now);
  started_.work -= booking.work;
  started_.cores -= booking.cores;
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
  return {ahead.cores + cores <= node_cores ? Duration{} : ahead.work / node_cores, ahead.transfer};
}

}  // namespace heddle::runtime
