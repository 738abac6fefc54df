// Makes the plan of a tiled chain from its members' cuts, and keeps it for when the chain comes again.
#pragma once

#include <list>
#include <mutex>

#include "commands/tiling/tiled_chain.h"
#include "support/threads.h"

namespace heddle::commands {

// From any thread.
class ChainPlanner {
 public:
  // One that `is_forced` makes a few tiles of any chain, whatever that costs or saves.
  explicit ChainPlanner(bool is_forced);

  // A plan for as many of the first members as can be tiled together, which may be one. Null if plans have lately cost
  // more time than they may. `expected` is what the members would take on one core.
  std::shared_ptr<const TilePlan> plan(std::span<const ChainMember> members, std::uint32_t cores, Duration expected);

 private:
  class Attempt;

  // The values that were last used, by key.
  template <class Value>
  class Latest {
   public:
    std::shared_ptr<const Value> find(const std::string& key) {
      const std::scoped_lock lock(lock_);
      const auto found = std::ranges::find(entries_, key, &Entry::first);
      if (found == entries_.end()) return nullptr;
      entries_.splice(entries_.begin(), entries_, found);
      return found->second;
    }

    void add(std::string key, std::shared_ptr<const Value> value) {
      constexpr std::size_t most_entries = 32;
      const std::scoped_lock lock(lock_);
      entries_.emplace_front(std::move(key), std::move(value));
      if (entries_.size() > most_entries) entries_.pop_back();
    }

   private:
    using Entry = std::pair<std::string, std::shared_ptr<const Value>>;

    SpinLock lock_;  // Guards entries_.
    std::list<Entry> entries_;
  };

  using TileAccesses = std::vector<std::pair<std::uint32_t, runtime::OperandAccess>>;

  const bool is_forced_;
  Latest<TilePlan> plans_;
  Latest<TileAccesses> accesses_;  // They take most of a plan's time, and serve other chains of the same members.
  std::atomic<Duration> credit_;   // Of changes that race, one may be lost.
};

}  // namespace heddle::commands
