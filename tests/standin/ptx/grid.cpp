#include "tests/standin/ptx/grid.h"

#include <algorithm>
#include <cfenv>

#include "tests/standin/failure.h"
#include "tests/standin/ptx/warp.h"

namespace heddle::standin::ptx {
namespace {

Dimensions coordinates(std::uint64_t index, const Dimensions& sizes) {
  return {static_cast<std::uint32_t>(index % sizes[0]), static_cast<std::uint32_t>(index / sizes[0] % sizes[1]),
          static_cast<std::uint32_t>(index / sizes[0] / sizes[1])};
}

class Grid {
 public:
  Grid(const Program& program, const Entry& entry, const Launch& launch, const Memory& memory)
      : program_(program), entry_(entry), launch_(launch), spaces_(program, launch, memory) {
    for (std::uint64_t thread = 0; thread < volume(launch.block); ++thread) {
      if (thread % warp_size == 0) threads_.emplace_back();
      const Dimensions id = coordinates(thread, launch.block);
      threads_.back().lanes |= LaneMask{1} << thread % warp_size;
      for (std::size_t axis = 0; axis < 3; ++axis) threads_.back().ids[axis][thread % warp_size] = id[axis];
    }
  }

  // Each warp runs as far as it can before the next starts, so a missing barrier shows.
  std::uint64_t run_block(const Dimensions& block) {
    std::uint64_t steps = 0;
    spaces_.start_block();
    for (const Threads& threads : threads_) {
      started_.push_back(start_warp(block, threads));
      steps += started_.back()->run();
      retire_ended_warps();
    }
    while (!started_.empty()) {
      if (std::ranges::none_of(started_, &Warp::can_run))
        for (const auto& warp : started_) warp->pass_barrier();
      for (const auto& warp : started_) steps += warp->run();
      retire_ended_warps();
    }
    return steps;
  }

 private:
  struct Threads {
    LaneMask lanes = 0;
    std::array<Lanes, 3> ids{};
  };

  std::unique_ptr<Warp> start_warp(const Dimensions& block, const Threads& threads) {
    if (spare_.empty()) spare_.push_back(std::make_unique<Warp>(program_, spaces_));
    std::unique_ptr<Warp> warp = std::move(spare_.back());
    spare_.pop_back();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      (*warp)[Row::tid + axis] = threads.ids[axis];
      (*warp)[Row::ntid + axis].fill(launch_.block[axis]);
      (*warp)[Row::ctaid + axis].fill(block[axis]);
      (*warp)[Row::nctaid + axis].fill(launch_.grid[axis]);
    }
    warp->start(entry_.start, threads.lanes);
    return warp;
  }

  void retire_ended_warps() {
    for (auto& warp : started_)
      if (warp->ended()) spare_.push_back(std::move(warp));
    std::erase(started_, nullptr);
  }

  const Program& program_;
  const Entry& entry_;
  const Launch& launch_;
  Spaces spaces_;
  std::vector<Threads> threads_;  // Of each warp of a block.
  std::vector<std::unique_ptr<Warp>> started_;
  std::vector<std::unique_ptr<Warp>> spare_;
};

}  // namespace

std::uint64_t run_grid(const Program& program, const Entry& entry, const Launch& launch, const Memory& memory) {
  std::fesetenv(FE_DFL_ENV);  // A thread inherits its creator's.
  Grid grid(program, entry, launch, memory);
  std::uint64_t steps = 0;
  for (std::uint64_t index = 0; index < volume(launch.grid); ++index) {
    const Dimensions block = coordinates(index, launch.grid);
    try {
      steps += grid.run_block(block);
    } catch (const Failure& failure) {
      fail(failure.result, "{}, block ({}, {}, {}), {}", entry.name, block[0], block[1], block[2], failure.what());
    }
  }
  return steps;
}

}  // namespace heddle::standin::ptx
