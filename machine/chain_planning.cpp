#include "machine/chain_planning.h"

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <string>

#include "machine/launch_accesses.h"
#include "support/arithmetic.h"
#include "support/settings.h"
#include "support/threads.h"

namespace heddle::machine {
namespace {

using namespace std::chrono_literals;
using compiler::Touch;
using Members = std::span<const TiledChain::Member>;

// What is in use at once, of all of a chain's arrays: half of a second-level cache of 1 MiB.
constexpr std::uint64_t window_bytes = 512 << 10;
constexpr std::uint64_t least_tile_bytes = 64 << 10;  // Below this, starting a step costs more than the cache gives.
constexpr std::uint64_t most_tiles = 2048;
constexpr std::uint32_t shares_of_a_core = 8;
// Tiles whose accesses overlap more than this are not worth the time that planning them would take.
constexpr std::uint64_t most_overlap = 16;

// Planning takes a few microseconds for each step, on one core. It may use a share of the time that chains take, and
// enough in advance for the odd chains that form while a program's kernels are being compiled.
constexpr int planning_share = 8;
constexpr Duration most_planning_credit = 100ms;
// The footprints of a very large kernel take milliseconds for each tile. A chain ends where its plan has taken this
// long.
constexpr Duration most_time_for_a_plan = 100ms;

// The values that were last used, by key. From any thread.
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

using TileTouches = std::vector<std::pair<std::uint32_t, Touch>>;

struct Kept {
  Latest<TilePlan> plans;
  Latest<TileTouches> touches;  // They take most of a plan's time, and serve other chains of the same works.
  std::atomic<Duration> credit = most_planning_credit;  // Of changes that race, one may be lost.
};

Kept& kept() {
  static Kept& kept = *new Kept;  // Never destroyed: programs launch from their exit handlers.
  return kept;
}

// The chain's buffers, with those that overlap joined. Addresses within them are the same whichever buffers they are,
// so a plan also serves a program that makes new ones for each result.
class Arrays {
 public:
  explicit Arrays(Members members) {
    for (const TiledChain::Member& member : members)
      for (const TiledWork::Operand& operand : member.work->operands()) {
        Array array{addresses_of(operand.slice), operand.is_written};
        const auto is_apart = [&](const Array& other) {
          return other.addresses.end <= array.addresses.begin || array.addresses.end <= other.addresses.begin;
        };
        const auto place = std::ranges::find_if_not(arrays_, is_apart) - arrays_.begin();
        std::erase_if(arrays_, [&](const Array& other) {
          if (is_apart(other)) return false;
          array = {{std::min(array.addresses.begin, other.addresses.begin),
                    std::max(array.addresses.end, other.addresses.end)},
                   array.is_written || other.is_written};
          return true;
        });
        arrays_.insert(arrays_.begin() + place, array);
      }
  }

  std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const Array& array : arrays_) sum += array.addresses.size();
    return sum;
  }

  // Empty if the chain only reads the array, which then needs no order.
  Range place_of(const runtime::Slice& slice) const {
    const Range addresses = addresses_of(slice);
    std::uint64_t start = 0;
    for (const auto& [all, is_written] : arrays_) {
      if (is_written && all.begin <= addresses.begin && addresses.end <= all.end)
        return {start + (addresses.begin - all.begin), start + (addresses.end - all.begin)};
      start += all.size();
    }
    return {};
  }

 private:
  struct Array {
    Range addresses;
    bool is_written;
  };

  std::vector<Array> arrays_;
};

std::string key_of(Members members, const Arrays& arrays, std::uint32_t cores) {
  std::string key;
  const auto append = [&](const auto& value) { key.append(reinterpret_cast<const char*>(&value), sizeof value); };
  append(cores);
  append(arrays.bytes());
  for (const TiledChain::Member& member : members) {
    const TiledWork::Operands operands = member.work->operands();
    key += member.work->tiling_key();
    append(operands.size());
    for (const TiledWork::Operand& operand : operands) {
      append(operand.argument);
      append(arrays.place_of(operand.slice));
    }
  }
  return key;
}

class Planning {
 public:
  Planning(Members members, const Arrays& arrays, std::uint32_t cores)
      : members_(members), arrays_(arrays), least_shares_(is_forced() ? 0 : shares_of_a_core * cores) {}

  // With halos, each launch runs a little behind the one before, so more tiles are in use at once and must be smaller.
  TilePlan plan() {
    const std::uint64_t tiles = tiles_of(window_bytes / 2);
    TilePlanner coarse = plan_with(tiles);
    const std::uint64_t finer = tiles_of(std::max(window_bytes / coarse.widest_reach(), least_tile_bytes));
    if (finer <= tiles) return std::move(coarse).plan();
    TilePlanner fine = plan_with(finer);
    return std::move(fine.launches() < coarse.launches() ? coarse : fine).plan();
  }

 private:
  static bool is_forced() { return settings().tiling == Tiling::always; }

  // Once it is true it stays so, and touches may then be missing.
  bool is_late() const { return !is_forced() && Clock::now() > deadline_; }

  // A power of two, as sizes often are: then the tiles of all the works end at the same places.
  std::uint64_t tiles_of(std::uint64_t tile_bytes) const {
    constexpr std::uint64_t forced_tiles = 13;
    std::uint64_t tiles = is_forced()
                              ? forced_tiles
                              : std::clamp<std::uint64_t>(std::bit_ceil(arrays_.bytes() / tile_bytes), least_shares_,
                                                          std::max<std::uint64_t>(most_tiles, least_shares_));
    for (const TiledChain::Member& member : members_) tiles = std::min(tiles, member.slabs);
    return tiles;
  }

  TilePlanner plan_with(std::uint64_t tiles) {
    TilePlanner planner(static_cast<std::uint32_t>(tiles), least_shares_);
    for (const TiledChain::Member& member : members_) {
      std::vector<TilePlanner::Access> accesses;
      std::uint64_t bytes = 0;
      const TiledWork::Operands operands = member.work->operands();
      const std::shared_ptr<const TileTouches> touches = touches_of(member, planner.tiles());
      for (const auto& [tile, touch] : *touches) {
        const auto operand = std::ranges::find(operands, touch.argument, &TiledWork::Operand::argument);
        const Range place = operand == operands.end() ? Range{} : arrays_.place_of(operand->slice);
        if (touch.begin >= place.size()) continue;
        accesses.push_back({tile,
                            {place.begin + touch.begin, place.begin + std::min(touch.end, place.size())},
                            touch.kind != Touch::Kind::read});
        bytes += accesses.back().addresses.size();
      }
      if (is_late() || (bytes > most_overlap * arrays_.bytes() && !is_forced()) || !planner.add_launch(accesses)) break;
    }
    return planner;
  }

  std::shared_ptr<const TileTouches> touches_of(const TiledChain::Member& member, std::uint32_t tiles) const {
    std::string key = member.work->tiling_key() + std::to_string(tiles);
    if (auto known = kept().touches.find(key)) return known;
    auto touches = std::make_shared<TileTouches>();
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      if (is_late()) return touches;
      for (const Touch& touch : member.work->touches(member.slabs_of(tile, tiles))) touches->emplace_back(tile, touch);
    }
    kept().touches.add(std::move(key), touches);
    return touches;
  }

  const Members members_;
  const Arrays& arrays_;
  const std::uint32_t least_shares_;
  const Clock::time_point deadline_ = Clock::now() + most_time_for_a_plan;
};

}  // namespace

std::shared_ptr<const TilePlan> plan_chain(Members members, std::uint32_t cores, Duration expected) {
  const Arrays arrays(members);
  std::string key = key_of(members, arrays, cores);
  std::atomic<Duration>& credit = kept().credit;
  credit = std::min(credit.load() + expected / cores / planning_share, most_planning_credit);
  if (auto known = kept().plans.find(key)) return known;
  if (credit.load() < Duration{} && settings().tiling != Tiling::always) return nullptr;

  const Clock::time_point began = Clock::now();
  auto plan = std::make_shared<const TilePlan>(Planning(members, arrays, cores).plan());
  credit = credit.load() - (Clock::now() - began);
  kept().plans.add(std::move(key), plan);
  return plan;
}

}  // namespace heddle::machine
