// Makes the plan of a tiled chain from its members' cuts, and keeps it for when the chain comes again.
#pragma once

#include <list>
#include <mutex>

#include "commands/tiling/ledger.h"
#include "commands/tiling/tiled_chain.h"
#include "support/threads.h"

namespace heddle::commands {

// From any thread.
class ChainPlanner {
 public:
  // All that is known of the chains whose members have the same cuts and share their buffers in the same way.
  struct Chain {
    std::shared_ptr<const TilePlan> plan;
    Duration cost{};  // Of a plan, by the last attempt that could not afford one.
    bool has_come_before = false;
    TilingLedger::Account account;
  };

  struct Outcome {
    std::shared_ptr<const TilePlan> plan;  // For as many of the first members as can be tiled together: maybe one.
    Duration cost{};                       // If there is none: about how long it would take to make.
  };

  // One that `is_forced` makes a few tiles of any chain, whatever that costs or saves.
  explicit ChainPlanner(bool is_forced) : is_forced_(is_forced) {}

  // Its user guards what it points to.
  std::shared_ptr<Chain> find(std::span<const ChainMember> members, std::uint32_t cores);
  Outcome plan(std::span<const ChainMember> members, std::uint32_t cores, Duration allowance);

 private:
  class Attempt;

  // The values that were last used, by key.
  template <class Value>
  class Latest {
   public:
    std::shared_ptr<Value> find(const std::string& key) {
      const std::scoped_lock lock(lock_);
      const auto found = std::ranges::find(entries_, key, &Entry::first);
      if (found == entries_.end()) return nullptr;
      entries_.splice(entries_.begin(), entries_, found);
      return found->second;
    }

    void add(std::string key, std::shared_ptr<Value> value) {
      constexpr std::size_t most_entries = 64;
      const std::scoped_lock lock(lock_);
      entries_.emplace_front(std::move(key), std::move(value));
      if (entries_.size() > most_entries) entries_.pop_back();
    }

   private:
    using Entry = std::pair<std::string, std::shared_ptr<Value>>;

    SpinLock lock_;  // Guards entries_.
    std::list<Entry> entries_;
  };

  using TileAccesses = std::vector<std::pair<std::uint32_t, runtime::OperandAccess>>;

  const bool is_forced_;
  Latest<Chain> chains_;
  Latest<const TileAccesses> accesses_;  // They take much of a plan's time, and serve other chains of the same members.
};

}  // namespace heddle::commands
