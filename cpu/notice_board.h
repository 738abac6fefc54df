// Tells many spinning workers of a team with one store, where calling each would take a store and a turn at the lock.
#pragma once

#include <atomic>
#include <cstdint>

#include "cpu/team.h"

namespace heddle::cpu {

// A notice may be out of date, or be read in part with the next. That only sends a worker to a team that it cannot
// join, or that had no need of it.
class alignas(128) NoticeBoard {
 public:
  // One thread's view. It is made with the pool's lock held, and sees later notices.
  class Reader {
   public:
    Reader(const NoticeBoard& board, SlotId slot)
        : board_(board), slot_(slot), seen_(board.serial_.load(std::memory_order_relaxed)) {}

    // Null unless there is a new notice that is meant for the slot.
    Team* next() {
      const std::uint32_t serial = board_.serial_.load(std::memory_order_acquire);
      if (serial == seen_) return nullptr;
      seen_ = serial;
      const std::uint32_t leader = board_.leader_.load(std::memory_order_relaxed).index();
      const std::uint32_t distance = (slot_.index() + board_.cores_ - leader) % board_.cores_;
      return distance < board_.width_.load(std::memory_order_relaxed) ? board_.team_.load(std::memory_order_acquire)
                                                                      : nullptr;
    }

   private:
    const NoticeBoard& board_;
    const SlotId slot_;
    std::uint32_t seen_;
  };

  explicit NoticeBoard(std::uint32_t cores) : cores_(cores) {}

  // With the pool's lock held. It is meant for `width` slots, from the leader's on.
  void post(Team& team, std::uint32_t width) {
    team_.store(&team, std::memory_order_release);
    leader_.store(team.leader, std::memory_order_relaxed);
    width_.store(width, std::memory_order_relaxed);
    serial_.store(serial_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

 private:
  const std::uint32_t cores_;
  std::atomic<std::uint32_t> serial_ = 0;
  std::atomic<SlotId> leader_;
  std::atomic<std::uint32_t> width_ = 0;
  std::atomic<Team*> team_ = nullptr;
};

}  // namespace heddle::cpu
