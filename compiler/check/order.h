// Says whether an earlier access happens before what a work-item does now, by barriers, fences and atomics.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "compiler/check/calls.h"

namespace heddle::compiler::checking {

enum class Space : std::uint8_t { local, global };

// A work-group's own clock, which starts at 1 and moves on at each step that gives order.
using Time = std::uint32_t;

// Who made an access, when and where.
struct Stamp {
  static constexpr std::uint16_t copier = 0xFFFF;  // The `item` that makes its group's async copies.

  std::uint32_t group = 0;
  Time time = 0;  // 0 if there was no access.
  std::uint16_t item = 0;
  Text line = Text::none;

  explicit operator bool() const { return time != 0; }
  bool operator==(const Stamp&) const = default;
};

// The releases and acquisitions of a launch. For any number of threads.
//
// A vector clock for each of a million work-items would take quadratic time. So the atomic objects that one work-item
// uses become one channel, and an access is taken to be handed on if it was released into the channel before the other
// work-item last acquired from that. This may give more order than there is, and never gives less.
class HandOffs {
 public:
  enum class Channel : std::uint32_t { none };
  enum class Party : std::uint64_t {};   // A work-item, a sub-group or a work-group.
  enum class Object : std::uint64_t {};  // An atomic one.
  using Moment = std::uint64_t;          // Counts the launch's releases.

  struct Knowledge {
    Channel channel = Channel::none;
    Moment acquired = 0;
  };

  // Hands on the party's accesses before that time, and all that is `known`.
  void release(Object object, Party party, Time until, Knowledge& known);
  bool acquire(Object object, Knowledge& known);  // Returns false if nothing has been released there.
  void merge(Knowledge& into, Knowledge from);
  bool has_handed_on(Party party, Time time, Knowledge known);

 private:
  struct Releases {
    Channel channel = Channel::none;
    Time until = 0;
    Moment latest = 0;
    Time earlier_until = 0;  // The moments of the earlier ones are forgotten.
  };

  Channel root(Channel channel);
  void join(Channel& a, Channel& b);

  std::atomic<bool> has_releases_ = false;
  std::mutex mutex_;  // Guards the rest.
  Moment now_ = 0;
  std::vector<Channel> parents_{Channel::none};
  std::unordered_map<Object, Channel> objects_;
  std::unordered_map<Party, Releases> releases_;
};

// The order within the one work-group that a thread is running, and what that has acquired from others.
class GroupOrder {
 public:
  GroupOrder(HandOffs& hand_offs, std::uint32_t sub_group_size);

  void start_group(std::uint32_t group, std::size_t items);
  Stamp stamp(std::uint16_t item, Text line) const { return {group_, now_, item, line}; }

  void pass_barrier(std::uint64_t flags, bool ends_copies);  // Once for the whole group.
  void pass_sub_group_barrier(std::uint16_t item, std::uint64_t flags);
  void fence(std::uint16_t item, std::uint64_t flags);
  // Before an atomic write, and after an atomic read. The write hands on what came before the work-item's last fence.
  void release(std::uint16_t item, Space space, std::uint64_t address);
  void acquire(std::uint16_t item, Space space, std::uint64_t address);

  // By the order of one work-item's code, and by barriers. Local memory holds nothing of the groups before.
  bool plainly_precedes(const Stamp& earlier, const Stamp& later, Space space) const {
    if (earlier.group != group_) return space == Space::local;
    if (earlier.item == later.item) return true;
    if (earlier.item == Stamp::copier) return earlier.time < copies_ended_;
    return earlier.time < barriers_.covering(space) ||
           (distance(earlier, later) == Distance::in_sub_group &&
            earlier.time < sub_groups_[later.item >> lane_bits_].covering(space));
  }
  // By hand-offs, to that work-item. The first is a quick way to rule out the second.
  bool has_acquired(std::uint16_t item) const { return items_[item].known.acquired != 0; }
  bool was_handed_on(const Stamp& earlier, std::uint16_t item) const;
  // Whether only a barrier's flags keep it from preceding what the group does now.
  bool is_before_a_barrier(const Stamp& earlier) const {
    return earlier.group == group_ && earlier.time < barriers_.any;
  }

  enum class Distance { in_sub_group, in_group, between_groups };
  Distance distance(const Stamp& a, const Stamp& b) const {
    if (a.group != b.group) return Distance::between_groups;
    return a.item >> lane_bits_ == b.item >> lane_bits_ ? Distance::in_sub_group : Distance::in_group;
  }

 private:
  // When the last of each kind was passed.
  struct Barriers {
    Time local = 0;
    Time global = 0;
    Time any = 0;

    Time covering(Space space) const { return space == Space::local ? local : global; }
    void pass(Time now, std::uint64_t flags);
  };
  struct Item {
    std::array<Time, 3> fenced{};  // How far its last fence reaches, for each of parties_of.
    HandOffs::Knowledge known;
  };

  std::array<HandOffs::Party, 3> parties_of(std::uint32_t group, std::uint16_t item) const;
  HandOffs::Object object_at(Space space, std::uint64_t address) const;
  void share_knowledge(std::size_t first, std::size_t end);

  HandOffs& hand_offs_;
  const unsigned lane_bits_;
  std::uint32_t group_ = 0;
  Time now_ = 1;
  Barriers barriers_;
  Time copies_ended_ = 0;
  std::uint64_t fence_flags_ = 0;  // Of the fences since the last barrier, which that barrier then has too.
  std::vector<Barriers> sub_groups_;
  std::vector<Item> items_;
  bool has_used_items_ = false;
  bool has_news_ = false;       // Something has been acquired since the last barrier.
  std::vector<bool> news_for_;  // The same for each sub-group.
};

}  // namespace heddle::compiler::checking
