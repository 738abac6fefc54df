// Thirty-two threads that run in step where they can. Each has its own place in the code; those furthest behind run
// first, which brings them together again after a branch.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "tests/standin/ptx/program.h"
#include "tests/standin/ptx/spaces.h"

namespace heddle::standin::ptx {

using Lanes = std::array<std::uint64_t, warp_size>;

inline constexpr LaneMask all_lanes = ~LaneMask{0};

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

class Warp {
 public:
  Warp(const Program& program, Spaces& spaces);

  void start(CodeIndex entry, LaneMask lanes);
  // Runs until each thread has ended, waits at a barrier, or has given way to others. Gives the steps that they took.
  std::uint64_t run();
  bool ended() const { return live_ == 0; }
  bool can_run() const { return (live_ & ~at_barrier_) != 0; }
  void pass_barrier();

  // The rest is for steps.
  Lanes& operator[](Row row) { return rows_[static_cast<std::size_t>(row)]; }
  Spaces& spaces() { return spaces_; }
  std::byte* frame(unsigned lane) { return frames_.data() + lane * frame_stride_; }
  CodeIndex next_step() const { return next_; }
  void jump(LaneMask lanes, CodeIndex target);
  void wait_at_barrier(LaneMask lanes);
  // Whether the threads that are present at this step are all of those named that have not ended. If not, they wait
  // and try the step again.
  bool meet(LaneMask present, LaneMask named);
  void end(LaneMask lanes);
  // The threads may be waiting for another to write: at their next backward jump they give way.
  void note_polling() { polling_ = true; }

  LaneMask carries = 0;

 private:
  void choose_lanes();
  LaneMask guarded_lanes(const Step& step);
  void park(LaneMask lanes, CodeIndex place);

  const Program& program_;
  Spaces& spaces_;
  std::vector<Lanes> rows_;
  std::size_t frame_stride_;
  std::vector<std::byte> frames_;

  LaneMask live_ = 0;
  LaneMask at_barrier_ = 0;
  LaneMask unmet_ = 0;   // Have waited in vain for others of the warp.
  LaneMask ready_ = 0;   // May still run in this turn.
  LaneMask active_ = 0;  // Are at next_. The others are at their places_.
  CodeIndex next_ = 0;
  CodeIndex first_parked_ = 0;  // The lowest place of a thread that is ready but not active.
  std::array<CodeIndex, warp_size> places_{};
  bool polling_ = false;
  bool has_met_ = false;  // In this turn.
};

}  // namespace heddle::standin::ptx
