#include "compiler/check/history.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>
#include <utility>

namespace heddle::compiler::checking {

// One touch of one cell. A checked kernel spends most of its time here, so each kind of access has code of its own.
template <Deed deed>
class LineHistory::Cell {
 public:
  Cell(LineHistory& line, std::uint64_t address, const Touch& touch, const GroupOrder& order,
       std::vector<Conflict>& conflicts)
      : line_(line),
        address_(address),
        index_(address % bytes >> line.cell_bits_),
        touch_(touch),
        order_(order),
        conflicts_(conflicts) {}

  [[gnu::always_inline]] void visit() {
    if (deed == Deed::read || deed == Deed::write) check(Deed::atomic_write);
    if (deed == Deed::write) {
      // Whoever has read since another's write of this value would have found the same after this one.
      if (!store_value() || !first_not_followed(Deed::write)) overwrite();
    } else if (deed == Deed::atomic_write) {
      check(Deed::read);
      check(Deed::write);
    } else if (first_not_followed(Deed::write) && !follows_either_write()) {
      check(Deed::write);
    }
    remember();
  }

 private:
  Planes& planes(Deed kind) const { return line_.deeds_[static_cast<std::size_t>(kind)]; }
  Stamp* find(const Plane& plane) const { return plane && plane[index_] ? &plane[index_] : nullptr; }

  [[gnu::always_inline]] bool plainly_follows(const Stamp& earlier) const {
    return order_.plainly_precedes(earlier, touch_.stamp, touch_.space);
  }
  [[gnu::always_inline]] bool follows(const Stamp& earlier) const {
    return plainly_follows(earlier) || (order_.has_acquired(touch_.item) && order_.was_handed_on(earlier, touch_.item));
  }

  // The writes that are kept have one value, so a read need only follow one of them.
  bool follows_either_write() const {
    return std::ranges::any_of(planes(Deed::write),
                               [&](const Plane& plane) { return find(plane) && follows(*find(plane)); });
  }

  [[gnu::always_inline]] const Stamp* first_not_followed(Deed kind) const {
    for (const Plane& plane : planes(kind)) {
      const Stamp* earlier = find(plane);
      if (!earlier || !follows(*earlier)) return earlier;
    }
    return nullptr;
  }

  [[gnu::always_inline]] void check(Deed kind) {
    if (first_not_followed(kind)) add_conflicts(kind);
  }

  [[gnu::noinline]] void add_conflicts(Deed kind) {
    for (const Plane& plane : planes(kind)) {
      const Stamp* earlier = find(plane);
      if (earlier && !follows(*earlier) &&
          std::ranges::none_of(conflicts_, [&](const Conflict& other) { return other.stamp.line == earlier->line; }))
        conflicts_.push_back({kind, *earlier, address_});
    }
  }

  // Returns whether it was there already.
  [[gnu::always_inline]] bool store_value() {
    if (!line_.written_) line_.written_ = std::make_unique<std::array<std::byte, bytes>>();
    std::byte* const kept = line_.written_->data() + address_ % bytes;
    const std::size_t step = touch_.fills ? 0 : 1;
    const std::byte* const value = touch_.value + step * (address_ - touch_.address);
    const std::size_t count = std::size_t{1} << line_.cell_bits_;
    if (count == sizeof(std::uint32_t) && !touch_.fills) {
      const bool is_same = std::memcmp(kept, value, sizeof(std::uint32_t)) == 0;
      std::memcpy(kept, value, sizeof(std::uint32_t));
      return is_same;
    }
    bool is_same = true;
    for (std::size_t i = 0; i < count; ++i) is_same &= std::exchange(kept[i], value[step * i]) == value[step * i];
    return is_same;
  }

  [[gnu::always_inline]] void overwrite() {
    for (const Deed kind : {Deed::write, Deed::read, Deed::atomic_read, Deed::atomic_write}) {
      if (!find(planes(kind).front())) continue;
      check(kind);
      for (const Plane& plane : planes(kind))
        if (plane) plane[index_] = {};
    }
  }

  [[gnu::always_inline]] void remember() {
    auto& [first, second] = planes(deed);
    const Stamp* a = find(first);
    Stamp* b = a ? find(second) : nullptr;
    if (b && plainly_follows(*b)) *std::exchange(b, nullptr) = {};
    const bool replaces_first = !a || plainly_follows(*a);
    if (!replaces_first && b && order_.distance(*a, touch_.stamp) < order_.distance(*a, *b)) return;
    Plane& plane = replaces_first ? first : second;
    if (!plane) plane = std::make_unique<Stamp[]>(bytes >> line_.cell_bits_);
    plane[index_] = touch_.stamp;
  }

  LineHistory& line_;
  const std::uint64_t address_;
  const std::size_t index_;
  const Touch& touch_;
  const GroupOrder& order_;
  std::vector<Conflict>& conflicts_;
};

void LineHistory::narrow(unsigned cell_bits) {
  std::array<Planes, 4> narrower;
  for (std::size_t deed = 0; deed < deeds_.size(); ++deed) {
    for (std::size_t which = 0; which < 2 && deeds_[deed][which]; ++which) {
      narrower[deed][which] = std::make_unique<Stamp[]>(bytes >> cell_bits);
      for (std::size_t cell = 0; cell < bytes >> cell_bits; ++cell)
        narrower[deed][which][cell] = deeds_[deed][which][cell >> (cell_bits_ - cell_bits)];
    }
  }
  deeds_ = std::move(narrower);
  cell_bits_ = cell_bits;
}

void LineHistory::add(std::uint64_t begin, std::uint64_t end, const Touch& touch, const GroupOrder& order,
                      std::vector<Conflict>& conflicts) {
  assert(begin < end && begin / bytes == (end - 1) / bytes);
  std::unique_lock lock(lock_, std::defer_lock);
  if (touch.space == Space::global) lock.lock();
  if (const auto bits = static_cast<unsigned>(std::countr_zero(begin | end)); bits < cell_bits_) narrow(bits);
  for (std::uint64_t at = begin; at < end; at += 1U << cell_bits_) {
    switch (touch.deed) {
      case Deed::read: Cell<Deed::read>(*this, at, touch, order, conflicts).visit(); break;
      case Deed::write: Cell<Deed::write>(*this, at, touch, order, conflicts).visit(); break;
      case Deed::atomic_read: Cell<Deed::atomic_read>(*this, at, touch, order, conflicts).visit(); break;
      case Deed::atomic_write: Cell<Deed::atomic_write>(*this, at, touch, order, conflicts).visit(); break;
    }
  }
}

History::Page::~Page() {
  for (const std::atomic<LineHistory*>& line : lines) delete line.load(std::memory_order_relaxed);
}

LineHistory& History::Cursor::line_at(std::uint64_t address) {
  const std::uint64_t line_number = address / LineHistory::bytes;
  const std::uint64_t page_number = line_number / page_lines;
  auto& [number, page] = recent_[page_number % recent_.size()];
  if (!page || number != page_number) {
    const std::lock_guard lock(history_.mutex_);
    page = &history_.pages_[page_number];
    number = page_number;
  }
  std::atomic<LineHistory*>& slot = page->lines[line_number % page_lines];
  LineHistory* line = slot.load(std::memory_order_acquire);
  if (line) return *line;
  auto made = std::make_unique<LineHistory>();
  return slot.compare_exchange_strong(line, made.get()) ? *made.release() : *line;
}

void History::Cursor::add(const Touch& touch, const GroupOrder& order, std::vector<Conflict>& conflicts) {
  for (std::uint64_t begin = touch.address, end = 0; begin < touch.address + touch.bytes; begin = end) {
    end = std::min(touch.address + touch.bytes, begin - begin % LineHistory::bytes + LineHistory::bytes);
    line_at(begin).add(begin, end, touch, order, conflicts);
  }
}

}  // namespace heddle::compiler::checking
