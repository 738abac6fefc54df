#include "tests/standin/ptx/warp.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "support/arithmetic.h"
#include "tests/standin/failure.h"

namespace heddle::standin::ptx {

Warp::Warp(const Program& program, Spaces& spaces)
    : program_(program),
      spaces_(spaces),
      rows_(static_cast<std::size_t>(program.end_row)),
      frame_stride_(round_up(program.local_bytes, 16)),
      frames_(frame_stride_ * warp_size, garbage) {
  std::memset(rows_.data(), static_cast<int>(garbage), rows_.size() * sizeof(Lanes));
  for (const auto& [row, value] : program.literals) (*this)[row].fill(value);
}

void Warp::start(CodeIndex entry, LaneMask lanes) {
  live_ = lanes;
  places_.fill(entry);
}

std::uint64_t Warp::run() {
  std::uint64_t steps = 0;
  // If all are waiting for each other, this turn brings together those that wait at one step.
  const LaneMask waiting = unmet_ == (live_ & ~at_barrier_) ? unmet_ : 0;
  has_met_ = false;
  try {
    for (ready_ = live_ & ~at_barrier_; ready_ != 0; park(active_, next_)) {
      choose_lanes();
      while (active_ != 0 && next_ < first_parked_) {
        const Step& step = program_.code[next_++];
        steps += static_cast<unsigned>(std::popcount(active_));
        if (const LaneMask lanes = guarded_lanes(step)) step.run(step, *this, lanes);
      }
    }
    require(waiting == 0 || has_met_, CUDA_ERROR_LAUNCH_TIMEOUT,
            "threads {:#x} of a warp wait for others that never come", waiting);
  } catch (const Failure& failure) {
    fail(failure.result, "line {}: {}", program_.code[next_ - 1].line, failure.what());
  }
  return steps;
}

void Warp::choose_lanes() {
  next_ = first_parked_ = std::numeric_limits<CodeIndex>::max();
  for_each_lane(ready_, [&](unsigned lane) { next_ = std::min(next_, places_[lane]); });
  for_each_lane(ready_, [&](unsigned lane) {
    if (places_[lane] == next_)
      active_ |= LaneMask{1} << lane;
    else
      first_parked_ = std::min(first_parked_, places_[lane]);
  });
}

LaneMask Warp::guarded_lanes(const Step& step) {
  if (step.guard == Row::none) return active_;
  const Lanes& guard = (*this)[step.guard];
  LaneMask set = 0;
  for_each_lane(active_, [&](unsigned lane) { set |= LaneMask{guard[lane] != 0} << lane; });
  return step.guard_negated ? active_ & ~set : set;
}

void Warp::park(LaneMask lanes, CodeIndex place) {
  for_each_lane(lanes, [&](unsigned lane) { places_[lane] = place; });
  active_ &= ~lanes;
}

void Warp::jump(LaneMask lanes, CodeIndex target) {
  if (target < next_ && std::exchange(polling_, false)) {
    park(lanes, target);
    ready_ &= ~lanes;
  } else if (lanes == active_) {
    next_ = target;
  } else {
    park(lanes, target);
    first_parked_ = std::min(first_parked_, target);
  }
}

void Warp::wait_at_barrier(LaneMask lanes) {
  require(at_barrier_ == 0 || places_[static_cast<unsigned>(std::countr_zero(at_barrier_))] == next_,
          CUDA_ERROR_ILLEGAL_INSTRUCTION, "the threads of a warp wait at different barriers");
  park(lanes, next_);
  at_barrier_ |= lanes;
  ready_ &= ~lanes;
}

bool Warp::meet(LaneMask present, LaneMask named) {
  if (present == (named & live_)) {
    unmet_ &= ~present;
    return has_met_ = true;
  }
  park(present, next_ - 1);
  unmet_ |= present;
  ready_ &= ~present;
  return false;
}

void Warp::pass_barrier() { at_barrier_ = 0; }

void Warp::end(LaneMask lanes) {
  live_ &= ~lanes;
  ready_ &= ~lanes;
  active_ &= ~lanes;
}

}  // namespace heddle::standin::ptx
