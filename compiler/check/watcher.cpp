#include "compiler/check/watcher.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

#include "compiler/compiler.h"
#include "compiler/ir/scratch.h"

namespace heddle::compiler::checking {
namespace {

using Word = Watcher::Word;

enum BugKind : std::size_t { forbidden_write, data_race, uninitialised_read };

Text line_in(Word mode) { return static_cast<Text>(mode); }

template <class Value>
Value read_as(const std::byte* bytes) {
  Value value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof value);
  return value;
}

Extent split_index(Word index, const Extent& extent) {
  return {index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]};
}

std::span<std::byte> unset_bits_in(const Watcher::Request& request) {
  return {request.parcel + parcel_value_offset + request.bytes, request.bytes};
}

bool is_unset(std::byte bits) { return bits != std::byte{}; }

}  // namespace

Watcher::Watcher(WatchedLaunch& launch, const LaunchHeader& header)
    : launch_(launch),
      header_(header),
      order_(launch.hand_offs, launch.kernel.sub_group_size()),
      global_memory_(launch.global_memory) {}

void Watcher::prepare(std::span<std::byte> scratch, Word stack_end) {
  scratch_ = {0, reinterpret_cast<Word>(scratch.data()) + scratch_margin_bytes, scratch.size() - scratch_margin_bytes};
  stack_end_ = stack_end;
}

Extent Watcher::group_size(Word group) const {
  Extent size = split_index(group, header_.group_count);
  for (unsigned d = 0; d < 3; ++d)
    size[d] = std::min(header_.local_size[d], header_.global_size[d] - size[d] * header_.local_size[d]);
  return size;
}

Extent Watcher::global_id(Word item) const {
  const Extent group = split_index(item >> group_shift, header_.group_count);
  Extent id = split_index(static_cast<std::uint16_t>(item), group_size(item >> group_shift));
  for (unsigned d = 0; d < 3; ++d) id[d] += header_.global_offset[d] + group[d] * header_.local_size[d];
  return id;
}

void Watcher::change_item(Word item) {
  const Word group = item >> group_shift;
  if (std::exchange(item_, item) >> group_shift == group) return;
  const Extent size = group_size(group);
  group_items_ = size[0] * size[1] * size[2];
  assert(group_items_ < Stamp::copier);
  order_.start_group(static_cast<std::uint32_t>(group), group_items_);
  last_writes_.resize(group_items_);
  unset_.fill(0, header_.local_bytes, UnsetBytes::fresh);
}

void Watcher::note_object(std::size_t index, const Object& object) {
  if (index == objects_.size()) objects_.emplace_back();
  objects_[index] = object;
}

bool Watcher::is_private(Word address) const {
  const auto stack = reinterpret_cast<Word>(__builtin_frame_address(0));
  return (scratch_.holds(address, 1) && address - scratch_.begin >= header_.local_bytes) ||
         (address >= stack && address < stack_end_);
}

// Of those that hold it, one that may be written comes first.
const Object* Watcher::object_at(Word address, Word bytes) const {
  const Object* found = nullptr;
  for (const Object& object : objects_) {
    if (!object.holds(address, bytes)) continue;
    if (!found || (launch_.is_read_only[found->argument_number()] && object.name() != Text::none)) found = &object;
  }
  return found;
}

// Gives the request its object, if it has none.
void Watcher::check_bounds(Request& request, Deed deed) {
  const bool is_within =
      request.object.label != 0 ? request.object.holds(request.address, request.bytes) : find_object(request);
  if (!is_within) stop_at(request, deed);
}

bool Watcher::find_object(Request& request) const {
  const Word address = request.address;
  if (const Object* found = object_at(address, request.bytes)) {
    request.object = *found;
    request.object.label &= ~label::is_only_read;
    if (found->name() == Text::none && !scratch_.holds(address, 1)) request.object.label = 0;
    return true;
  }
  return is_private(address) && is_private(address + request.bytes - 1);
}

void Watcher::stop_at(const Request& request, Deed deed) {
  const Word address = request.address;
  StrayAccess access{deed, address, request.bytes, request.object};
  const auto distance = [&](const Object& object) {
    return address < object.begin ? object.begin - address : address - std::min(address, object.begin + object.size);
  };
  for (const Object& object : objects_)
    if (object.name() != Text::none && (!access.nearest || distance(object) < distance(*access.nearest)))
      access.nearest = object;
  stop({{line_in(request.mode), global_id(item_)}, access});
}

void Watcher::check_order(const Request& request, Deed deed, const std::byte* value) {
  const Word flags = request.object.label;
  if ((flags & label::cannot_race) || ((flags & label::is_only_read) && header_.is_unaliased) ||
      is_private(request.address))
    return;
  const Space space = scratch_.holds(request.address, 1) ? Space::local : Space::global;
  const Stamp stamp = order_.stamp(is_copying_ ? Stamp::copier : local_id(), line_in(request.mode));
  const Touch touch{
      deed, space, stamp, local_id(), request.address, request.bytes, value, (request.mode & mode::fills) != 0};
  (space == Space::local ? local_memory_ : global_memory_).add(touch, order_, conflicts_);
  for (const Conflict& conflict : conflicts_) report_race(request, touch, conflict);
  conflicts_.clear();
  if (deed == Deed::write) last_writes_[local_id()] = {stamp, {0, request.address, request.bytes}};
  if (request.mode & mode::releases) order_.fence(local_id(), 0);
  if (request.mode & mode::may_release) order_.release(local_id(), space, request.address);
}

void Watcher::report_race(const Request& request, const Touch& touch, const Conflict& conflict) {
  const Stamp& other = conflict.stamp;
  // In a pack of work-items that all write one value and then read it, the history has kept only two of the writes. Any
  // other value has been reported already.
  const auto& [written, bytes] = last_writes_[local_id()];
  if (touch.deed == Deed::read && conflict.deed == Deed::write &&
      written == order_.stamp(touch.stamp.item, written.line) && bytes.holds(conflict.address, 1))
    return;
  if (!is_new(data_race, touch.stamp.line, other.line, request.object.name())) return;
  const bool is_copy = other.item == Stamp::copier;
  const Race::Gap gap = other.group != touch.stamp.group    ? Race::Gap::other_group
                        : is_copy                           ? Race::Gap::copy_not_awaited
                        : order_.is_before_a_barrier(other) ? Race::Gap::flag_missing
                                                            : Race::Gap::no_barrier;
  const Extent other_id = global_id(Word{other.group} << group_shift | (is_copy ? 0U : other.item));
  report({{touch.stamp.line, global_id(item_)},
          Race{touch.deed, is_copying_, touch.space, request.object, conflict, other_id, gap}});
}

void Watcher::read(Request& request) {
  if (request.bytes == 0) return;
  check_bounds(request, Deed::read);
  check_order(request, request.mode & mode::is_atomic ? Deed::atomic_read : Deed::read, nullptr);
  last_read_ = request.object.name();
  if (request.mode & mode::has_origin) load_origins(request);
}

void Watcher::write(Request& request) {
  if (request.bytes == 0) return;
  check_bounds(request, Deed::write);
  const Text line = line_in(request.mode);
  if (launch_.is_read_only[request.object.argument_number()] &&
      is_new(forbidden_write, line, line, request.object.name()))
    report({{line, global_id(item_)}, ForbiddenWrite{request.address, request.object}});

  if (request.mode & mode::is_atomic) {
    check_order(request, Deed::atomic_write, nullptr);
    if (request.mode & mode::has_origin) load_origins(request);
    if (!(request.mode & mode::updates)) unset_.fill(request.address - scratch_.begin, request.bytes, 0);
  } else if (request.mode & mode::copies) {
    const auto* source = read_as<const std::byte*>(request.parcel + parcel_value_offset);
    check_order(request, Deed::write, source);
    copy_origins(request, reinterpret_cast<Word>(source));
  } else {
    check_order(request, Deed::write, request.parcel + parcel_value_offset);
    store_origins(request);
  }
}

void Watcher::load_origins(const Request& request) {
  const std::span<std::byte> bits = unset_bits_in(request);
  std::ranges::fill(bits, std::byte{});
  Origin found = 0;
  const std::span<Origin> origins = unset_.at(request.address - scratch_.begin, request.bytes);
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (origins[i] == 0) continue;
    found = UnsetBytes::once_read(origins[i], request.object.name(), line_in(request.mode));
    bits[i] = std::byte{0xFF};
    if (request.mode & mode::updates) origins[i] = found;
  }
  std::memcpy(request.parcel, &found, sizeof found);
}

void Watcher::store_origins(const Request& request) {
  const Origin origin = request.mode & mode::has_origin ? read_as<Origin>(request.parcel) : 0;
  const Word offset = request.address - scratch_.begin;
  const bool is_whole = origin == 0 || (request.mode & mode::fills);
  if (!scratch_.holds(request.address, request.bytes)) {
    if (origin == 0 || is_private(request.address)) return;
    // An async copy moves the padding of a vector of three too.
    if (is_whole || !is_copying_ || std::ranges::all_of(unset_bits_in(request), is_unset))
      need(line_in(request.mode), Need::store, origin);
  } else if (is_whole) {
    unset_.fill(offset, request.bytes, origin);
  } else {
    std::ranges::transform(unset_bits_in(request), unset_.all_at(offset, request.bytes).begin(),
                           [&](std::byte bits) { return is_unset(bits) ? origin : 0; });
  }
}

void Watcher::copy_origins(const Request& request, Word source) {
  const std::span<const Origin> from = unset_.at(source - scratch_.begin, request.bytes);
  const auto once_read = [&](Origin origin) {
    return UnsetBytes::once_read(origin, last_read_, line_in(request.mode));
  };
  const Word offset = request.address - scratch_.begin;
  const auto unset = from.size() - static_cast<std::size_t>(std::ranges::count(from, Origin{0}));
  if (!scratch_.holds(request.address, request.bytes)) {
    if (unset == 0 || is_private(request.address)) return;
    const Word parts = unset == request.bytes ? ~Word{0} : read_as<Word>(request.parcel + parcel_parts_offset);
    for (std::size_t i = 0; i < from.size(); ++i) {
      // A private variable's own padding counts as initialised, so what has never been copied is a member.
      const bool is_needed = request.mode & mode::may_be_padding ? from[i] >> read_shift == 0
                                                                 : (parts >> i / part_bytes(request.bytes) & 1) != 0;
      if (is_needed) need(line_in(request.mode), Need::store, once_read(from[i]));
    }
  } else if (unset == 0) {
    unset_.fill(offset, request.bytes, 0);
  } else {
    std::vector<Origin> copied(request.bytes);
    std::ranges::transform(from, copied.begin(), once_read);
    std::ranges::copy(copied, unset_.all_at(offset, request.bytes).begin());
  }
}

void Watcher::need(Text line, Need need, Origin origin) {
  if (origin == 0) return;
  origin = UnsetBytes::once_read(origin, Text::none, line);
  const auto variable = static_cast<Text>(origin);
  const auto read = static_cast<Text>(origin >> read_shift);
  if (is_new(uninitialised_read, read, read, variable))
    report({{read, global_id(item_)}, UninitialisedRead{variable, need, line}});
}

void Watcher::acquire(Word address) {
  order_.acquire(local_id(), scratch_.holds(address, 1) ? Space::local : Space::global, address);
}

void Watcher::take_step(Step step, Word flags) {
  switch (step) {
    case Step::barrier: barrier_flags_ = flags; break;
    case Step::sub_group_barrier: return order_.pass_sub_group_barrier(local_id(), flags);
    case Step::fence: return order_.fence(local_id(), flags);
    case Step::copy_starts: is_copying_ = true; break;
    case Step::copy_ends: is_copying_ = false; break;
    case Step::wait_for_copies: awaits_copies_ = true; break;
  }
}

// No work-item goes on until all have arrived, so each need only be compared with the first.
void Watcher::arrive(Word barrier) {
  const Arrival here{barrier, item_};
  if (arrivals_++ == 0) first_arrival_ = here;
  if (barrier != first_arrival_.barrier && first_arrival_.barrier == 0) diverge(here, first_arrival_);
  if (barrier != first_arrival_.barrier) diverge(first_arrival_, here);
  if (arrivals_ != group_items_) return;
  arrivals_ = 0;
  last_barrier_ = barrier;
  order_.pass_barrier(std::exchange(barrier_flags_, fence_flag::all), std::exchange(awaits_copies_, false));
}

// The others may be held at a barrier that the compiler has added, and so have arrived nowhere.
void Watcher::depart(Word barrier) {
  if (barrier != last_barrier_) diverge(first_arrival_, std::nullopt);
}

bool Watcher::is_new(std::size_t kind, Text line, Text other, Text variable) {
  return reported_.insert({kind, line, other, variable}).second;
}

void Watcher::report(const Bug& bug) { launch_.report(describe(bug, launch_.kernel.name, texts_)); }

void Watcher::stop(const Bug& bug) {
  const Report report = describe(bug, launch_.kernel.name, texts_);
  launch_.report(report);
  throw Error(report.message);
}

void Watcher::diverge(Arrival barrier, std::optional<Arrival> elsewhere) {
  const auto place = [&](Arrival arrival) { return Place{line_in(arrival.barrier), global_id(arrival.item)}; };
  stop({place(barrier), Divergence{elsewhere ? std::optional(place(*elsewhere)) : std::nullopt}});
}

}  // namespace heddle::compiler::checking
