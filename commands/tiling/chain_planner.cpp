#include "commands/tiling/chain_planner.h"

#include <algorithm>
#include <bit>

namespace heddle::commands {
namespace {

using namespace std::chrono_literals;
using Members = std::span<const ChainMember>;

// What is in use at once, of all of a chain's arrays: half of a second-level cache of 1 MiB.
constexpr std::uint64_t working_bytes = 512 << 10;
constexpr std::uint64_t least_tile_bytes = 64 << 10;  // Below this, starting a piece costs more than the cache gives.
constexpr std::uint64_t most_tiles = 2048;
constexpr std::uint32_t shares_of_a_core = 8;

// Tiles whose accesses overlap more than this are not worth the time that planning them would take.
constexpr std::uint64_t most_overlap = 16;

// Planning runs on one core, and takes about this long for each piece of a small kernel. The footprints of a very large
// one take milliseconds for each tile, so a chain ends where its plan has taken several times its allowance.
constexpr Duration time_for_a_piece = 1us;
constexpr int most_overrun = 4;
constexpr Duration most_time_for_a_plan = 100ms;

// The chain's buffers, with those that overlap joined. Addresses within them are the same whichever buffers they are,
// so a plan also serves a program that makes new ones for each result.
class Arrays {
 public:
  explicit Arrays(Members members) {
    for (const ChainMember& member : members) {
      for (const runtime::Operand& operand : member.cut->operands()) {
        Array array{operand.slice.addresses(), operand.is_written};
        const auto is_apart = [&](const Array& other) { return !overlap(other.addresses, array.addresses); };
        const auto place = std::ranges::find_if_not(arrays_, is_apart) - arrays_.begin();
        std::erase_if(arrays_, [&](const Array& other) {
          if (is_apart(other)) return false;
          array = {hull(array.addresses, other.addresses), array.is_written || other.is_written};
          return true;
        });
        arrays_.insert(arrays_.begin() + place, array);
      }
    }
  }

  std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const Array& array : arrays_) sum += array.addresses.size();
    return sum;
  }

  // Empty if the chain only reads the array, which then needs no order.
  Range place_of(const runtime::Slice& slice) const {
    const Range addresses = slice.addresses();
    std::uint64_t start = 0;
    for (const auto& [all, is_written] : arrays_) {
      if (is_written && contains(all, addresses))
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
  const auto add = [&](const auto& value) { key.append(reinterpret_cast<const char*>(&value), sizeof value); };
  add(cores);
  add(arrays.bytes());
  for (const ChainMember& member : members) {
    key += member.cut->key();
    for (const runtime::Operand& operand : member.cut->operands()) add(arrays.place_of(operand.slice));
  }
  return key;
}

}  // namespace

class ChainPlanner::Attempt {
 public:
  Attempt(ChainPlanner& planner, Members members, std::uint32_t cores, Duration allowance)
      : planner_(planner),
        members_(members),
        arrays_(members),
        least_shares_(is_forced() ? 0 : shares_of_a_core * cores),
        allowance_(allowance),
        deadline_(began_ + std::min(most_overrun * allowance, most_time_for_a_plan)) {}

  // With halos, each member runs a little behind the one before, so more tiles are in use at once and must be smaller.
  Outcome plan() {
    const std::uint64_t tiles = tiles_of(working_bytes / 2);
    if (!can_afford(tiles)) return {.cost = cost_of(tiles)};
    TilePlanner coarse = plan_with(tiles);
    const std::uint64_t finer = tiles_of(std::max(working_bytes / coarse.widest_reach(), least_tile_bytes));
    if (is_late() && can_wait()) return {.cost = most_overrun * allowance_};
    if (finer <= tiles) return outcome_of(std::move(coarse));
    // It is given the time that its tiles need, at the pace of these.
    const Clock::time_point now = Clock::now();
    const Duration needed = (now - began_) * static_cast<Duration::rep>(finer / tiles + 1);
    deadline_ = std::min(now + 2 * needed, began_ + most_time_for_a_plan);
    TilePlanner fine = plan_with(finer);
    return outcome_of(std::move(fine.launches() < coarse.launches() ? coarse : fine));
  }

 private:
  bool is_forced() const { return planner_.is_forced_; }

  Duration cost_of(std::uint64_t tiles) const {
    return std::min(time_for_a_piece * static_cast<Duration::rep>(tiles * members_.size()), most_time_for_a_plan);
  }
  bool can_afford(std::uint64_t tiles) const { return is_forced() || cost_of(tiles) <= allowance_; }

  // A plan that is cut short is kept for good, so it is better to wait for a larger allowance if that would help.
  bool can_wait() const { return most_overrun * allowance_ < most_time_for_a_plan; }

  static Outcome outcome_of(TilePlanner&& planner) {
    return {std::make_shared<const TilePlan>(std::move(planner).plan())};
  }

  // Once it is true it stays so for the rest of a pass, and accesses may then be missing.
  bool is_late() const { return !is_forced() && Clock::now() > deadline_; }

  // A power of two, as sizes often are: then the tiles of all the members end at the same places.
  std::uint64_t tiles_of(std::uint64_t tile_bytes) const {
    constexpr std::uint64_t forced_tiles = 13;
    std::uint64_t tiles = is_forced()
                              ? forced_tiles
                              : std::clamp<std::uint64_t>(std::bit_ceil(arrays_.bytes() / tile_bytes), least_shares_,
                                                          std::max<std::uint64_t>(most_tiles, least_shares_));
    for (const ChainMember& member : members_) tiles = std::min(tiles, member.cut->slabs());
    return tiles;
  }

  TilePlanner plan_with(std::uint64_t tiles) {
    TilePlanner planner(static_cast<std::uint32_t>(tiles), least_shares_);
    for (const ChainMember& member : members_) {
      std::vector<TilePlanner::Access> placed;
      std::uint64_t bytes = 0;
      const runtime::Operands operands = member.cut->operands();
      const std::shared_ptr<const TileAccesses> accesses = accesses_of(*member.cut, planner.tiles());
      for (const auto& [tile, access] : *accesses) {
        const Range place = arrays_.place_of(operands[access.operand].slice);
        if (access.offsets.begin >= place.size()) continue;
        const Range addresses{place.begin + access.offsets.begin,
                              place.begin + std::min(access.offsets.end, place.size())};
        placed.push_back({tile, addresses, access.mode != runtime::Mode::read});
        bytes += addresses.size();
      }
      if (is_late() || (bytes > most_overlap * arrays_.bytes() && !is_forced()) || !planner.add_launch(placed)) break;
    }
    return planner;
  }

  std::shared_ptr<const TileAccesses> accesses_of(const runtime::Cut& cut, std::uint32_t tiles) const {
    std::string key = cut.key() + std::to_string(tiles);
    if (auto known = planner_.accesses_.find(key)) return known;
    auto accesses = std::make_shared<TileAccesses>();
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      if (is_late()) return accesses;
      for (const runtime::OperandAccess& access : cut.accesses(slabs_of_tile(cut.slabs(), tile, tiles)))
        accesses->emplace_back(tile, access);
    }
    planner_.accesses_.add(std::move(key), accesses);
    return accesses;
  }

  ChainPlanner& planner_;
  const Members members_;
  const Arrays arrays_;
  const std::uint32_t least_shares_;
  const Duration allowance_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point deadline_;
};

std::shared_ptr<ChainPlanner::Chain> ChainPlanner::find(Members members, std::uint32_t cores) {
  std::string key = key_of(members, Arrays(members), cores);
  if (auto known = chains_.find(key)) return known;
  auto chain = std::make_shared<Chain>();
  chains_.add(std::move(key), chain);
  return chain;
}

ChainPlanner::Outcome ChainPlanner::plan(Members members, std::uint32_t cores, Duration allowance) {
  return Attempt(*this, members, cores, allowance).plan();
}

}  // namespace heddle::commands
