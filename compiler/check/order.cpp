#include "compiler/check/order.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace heddle::compiler::checking {

HandOffs::Channel HandOffs::root(Channel channel) {
  const auto parent = [&](Channel child) -> Channel& { return parents_[static_cast<std::size_t>(child)]; };
  while (parent(channel) != channel) channel = parent(channel) = parent(parent(channel));
  return channel;
}

void HandOffs::join(Channel& a, Channel& b) {
  const auto [older, newer] = std::minmax({root(a), root(b)});
  if (older != Channel::none) parents_[static_cast<std::size_t>(newer)] = older;
  a = b = older != Channel::none ? older : newer;
}

void HandOffs::release(Object object, Party party, Time until, Knowledge& known) {
  const std::lock_guard lock(mutex_);
  has_releases_ = true;
  Channel& channel = objects_[object];
  join(channel, known.channel);
  if (channel == Channel::none)
    known.channel = channel = parents_.emplace_back(Channel{static_cast<std::uint32_t>(parents_.size())});
  Releases& releases = releases_[party];
  join(releases.channel, channel);
  if (until > releases.until) releases = {channel, until, ++now_, releases.until};
}

bool HandOffs::acquire(Object object, Knowledge& known) {
  if (!has_releases_) return false;
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(object);
  if (found == objects_.end()) return false;
  join(known.channel, found->second);
  known.acquired = now_;
  return true;
}

void HandOffs::merge(Knowledge& into, Knowledge from) {
  if (from.acquired == 0) return;
  const std::lock_guard lock(mutex_);
  join(into.channel, from.channel);
  into.acquired = std::max(into.acquired, from.acquired);
}

bool HandOffs::has_handed_on(Party party, Time time, Knowledge known) {
  const std::lock_guard lock(mutex_);
  const auto found = releases_.find(party);
  if (found == releases_.end()) return false;
  const Releases& releases = found->second;
  return root(releases.channel) == root(known.channel) &&
         time < (releases.latest <= known.acquired ? releases.until : releases.earlier_until);
}

void GroupOrder::Barriers::pass(Time now, std::uint64_t flags) {
  any = now;
  if (flags & fence_flag::local) local = now;
  if (flags & fence_flag::global) global = now;
}

GroupOrder::GroupOrder(HandOffs& hand_offs, std::uint32_t sub_group_size)
    : hand_offs_(hand_offs), lane_bits_(static_cast<unsigned>(std::countr_zero(sub_group_size))) {}

void GroupOrder::start_group(std::uint32_t group, std::size_t items) {
  group_ = group;
  now_ = 1;
  barriers_ = {};
  copies_ended_ = 0;
  fence_flags_ = 0;
  sub_groups_.assign(((items - 1) >> lane_bits_) + 1, {});
  news_for_.assign(sub_groups_.size(), false);
  if (has_used_items_) items_.clear();
  items_.resize(items);
  has_used_items_ = has_news_ = false;
}

void GroupOrder::share_knowledge(std::size_t first, std::size_t end) {
  const std::span items = std::span(items_).subspan(first, std::min(end, items_.size()) - first);
  HandOffs::Knowledge all;
  for (const Item& item : items) hand_offs_.merge(all, item.known);
  for (Item& item : items) item.known = all;
}

void GroupOrder::pass_barrier(std::uint64_t flags, bool ends_copies) {
  barriers_.pass(++now_, flags | std::exchange(fence_flags_, 0));
  if (ends_copies) copies_ended_ = now_;
  if (std::exchange(has_news_, false)) share_knowledge(0, items_.size());
}

// The lanes run in one pack, so all have made their accesses when the first comes here.
void GroupOrder::pass_sub_group_barrier(std::uint16_t item, std::uint64_t flags) {
  const std::size_t sub_group = item >> lane_bits_;
  sub_groups_[sub_group].pass(++now_, flags | fence_flags_);
  if (news_for_[sub_group]) share_knowledge(sub_group << lane_bits_, (sub_group + 1) << lane_bits_);
  news_for_[sub_group] = false;
}

void GroupOrder::fence(std::uint16_t item, std::uint64_t flags) {
  fence_flags_ |= flags;
  items_[item].fenced = {++now_, sub_groups_[item >> lane_bits_].any, barriers_.any};
  has_used_items_ = true;
}

std::array<HandOffs::Party, 3> GroupOrder::parties_of(std::uint32_t group, std::uint16_t item) const {
  const auto party = [&](std::uint64_t level, std::uint64_t index) {
    return HandOffs::Party{std::uint64_t{group} << 32 | level << 16 | index};
  };
  return {party(0, item), party(1, item >> lane_bits_), party(2, 0)};
}

// The groups that a thread runs have their local memory at one address, and it is less than 2^31 bytes.
HandOffs::Object GroupOrder::object_at(Space space, std::uint64_t address) const {
  constexpr std::uint64_t low_bits = (std::uint64_t{1} << 31) - 1;
  return HandOffs::Object{space == Space::global ? address : ~(std::uint64_t{group_} << 31 | (address & low_bits))};
}

void GroupOrder::release(std::uint16_t item, Space space, std::uint64_t address) {
  std::array<Time, 3> until = items_[item].fenced;
  // Programs for OpenCL 1.x take a barrier that covers global memory for a fence.
  if (space == Space::global) until.back() = std::max(until.back(), barriers_.global);
  const auto parties = parties_of(group_, item);
  for (std::size_t level = 0; level < parties.size(); ++level) {
    if (until[level] == 0) continue;
    hand_offs_.release(object_at(space, address), parties[level], until[level], items_[item].known);
    has_used_items_ = true;
  }
}

void GroupOrder::acquire(std::uint16_t item, Space space, std::uint64_t address) {
  if (!hand_offs_.acquire(object_at(space, address), items_[item].known)) return;
  has_used_items_ = has_news_ = true;
  news_for_[item >> lane_bits_] = true;
}

bool GroupOrder::was_handed_on(const Stamp& earlier, std::uint16_t item) const {
  const HandOffs::Knowledge known = items_[item].known;
  return std::ranges::any_of(parties_of(earlier.group, earlier.item), [&](HandOffs::Party party) {
    return hand_offs_.has_handed_on(party, earlier.time, known);
  });
}

}  // namespace heddle::compiler::checking
