#include "machine/chain_planning.h"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "machine/kernel_record.h"
#include "machine/kernel_work.h"
#include "runtime/threads.h"
#include "support/arithmetic.h"
#include "support/settings.h"

namespace heddle::machine {
namespace {

using namespace std::chrono_literals;
using compiler::Touch;
using runtime::Duration;
using runtime::Range;
using Members = std::span<const TiledChain::Member>;

// What is in use at once, of all of a chain's arrays: half of a second-level cache of 1 MiB.
constexpr std::uint64_t window_bytes = 512 << 10;
constexpr std::uint64_t least_tile_bytes = 64 << 10;  // Below this, starting a step costs more than the cache gives.
constexpr std::uint64_t most_tiles = 2048;
constexpr std::uint32_t shares_of_a_core = 8;
// Tiles whose accesses overlap more than this are not worth the time that planning them would take.
constexpr std::uint64_t most_overlap = 16;

// Planning takes a microsecond or two for each step. It may use a share of the time that chains take, and some in
// advance.
constexpr int planning_share = 64;
constexpr Duration most_planning_credit = 20ms;
// The footprints of a very large kernel take milliseconds for each tile. A chain ends where its plan has taken this
// long.
constexpr Duration most_time_for_a_plan = 100ms;
constexpr std::size_t most_plans = 16;

// The chain's buffers, with those that overlap joined. Addresses within them are the same whichever buffers they are,
// so a plan also serves a program that makes new ones for each result.
class Arrays {
 public:
  explicit Arrays(Members members) {
    for (const auto& [launch, cut] : members)
      for (const auto& [argument, slice] : launch->bindings()) {
        Array array{addresses_of(slice), launch->info().arguments[argument].writes};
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
  for (const auto& [launch, cut] : members) {
    append(launch->record().serial);
    append(launch->bindings().size());
    key += launch->footprint().key(launch->block());
    for (const auto& [argument, slice] : launch->bindings()) {
      append(argument);
      append(arrays.place_of(slice));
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
    if (finer <= tiles) return std::move(coarse.plan);
    TilePlanner fine = plan_with(finer);
    return std::move(fine.plan.launches() < coarse.plan.launches() ? coarse.plan : fine.plan);
  }

 private:
  static bool is_forced() { return settings().tiling == Tiling::always; }

  // Once it is true it stays so, and touches may then be missing.
  bool is_late() const { return !is_forced() && runtime::Clock::now() > deadline_; }

  std::uint64_t tiles_of(std::uint64_t tile_bytes) const {
    constexpr std::uint64_t forced_tiles = 13;
    std::uint64_t tiles = is_forced() ? forced_tiles
                                      : std::clamp<std::uint64_t>(arrays_.bytes() / tile_bytes, least_shares_,
                                                                  std::max<std::uint64_t>(most_tiles, least_shares_));
    for (const auto& [launch, cut] : members_) tiles = std::min(tiles, cut.slabs);
    return tiles;
  }

  TilePlanner plan_with(std::uint64_t tiles) {
    TilePlanner planner(static_cast<std::uint32_t>(tiles), least_shares_);
    for (const TiledChain::Member& member : members_) {
      std::vector<TilePlanner::Access> accesses;
      std::uint64_t bytes = 0;
      for (const auto& [tile, touch] : touches_of(member, planner.plan.tiles)) {
        const std::span bindings = member.launch->bindings();
        const auto binding = std::ranges::find(bindings, touch.argument, &Binding::argument);
        const Range place = binding == bindings.end() ? Range{} : arrays_.place_of(binding->slice);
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

  using TileTouches = std::vector<std::pair<std::uint32_t, Touch>>;

  const TileTouches& touches_of(const TiledChain::Member& member, std::uint32_t tiles) {
    const KernelWork& launch = *member.launch;
    const auto [known, is_new] =
        touches_.try_emplace({launch.record().serial, tiles, launch.footprint().key(launch.block())});
    for (std::uint32_t tile = 0; is_new && tile < tiles && !is_late(); ++tile)
      for (const Touch& touch : launch.footprint().possible_touches(
               launch.block(), member.cut.groups(launch.header(), member.slabs_of(tile, tiles))))
        known->second.emplace_back(tile, touch);
    return known->second;
  }

  const Members members_;
  const Arrays& arrays_;
  const std::uint32_t least_shares_;
  const runtime::Clock::time_point deadline_ = runtime::Clock::now() + most_time_for_a_plan;
  std::map<std::tuple<std::uint64_t, std::uint32_t, std::string>, TileTouches> touches_;
};

struct Plans {
  runtime::SpinLock lock;  // Guards the rest.
  std::list<std::pair<std::string, std::shared_ptr<const TilePlan>>> latest_first;
  Duration credit = most_planning_credit;
};

}  // namespace

std::shared_ptr<const TilePlan> plan_chain(Members members, std::uint32_t cores, Duration expected) {
  static Plans& plans = *new Plans;  // Never destroyed: programs launch from their exit handlers.
  const Arrays arrays(members);
  std::string key = key_of(members, arrays, cores);

  std::unique_lock lock(plans.lock);
  plans.credit = std::min(plans.credit + expected / planning_share, most_planning_credit);
  auto& known = plans.latest_first;
  if (const auto found = std::ranges::find(known, key, [](const auto& plan) -> auto& { return plan.first; });
      found != known.end()) {
    known.splice(known.begin(), known, found);
    return found->second;
  }
  if (plans.credit < Duration{} && settings().tiling != Tiling::always) return nullptr;
  lock.unlock();

  const runtime::Clock::time_point began = runtime::Clock::now();
  auto plan = std::make_shared<const TilePlan>(Planning(members, arrays, cores).plan());
  lock.lock();
  plans.credit -= runtime::Clock::now() - began;
  known.emplace_front(std::move(key), plan);
  if (known.size() > most_plans) known.pop_back();
  return plan;
}

}  // namespace heddle::machine
