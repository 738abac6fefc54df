// Remembers enough of the accesses to each byte that a launch touches to tell whether a later one races with any.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "compiler/check/order.h"
#include "support/threads.h"

namespace heddle::compiler::checking {

enum class Deed : std::uint8_t { read, write, atomic_read, atomic_write };

struct Touch {
  Deed deed;
  Space space;
  Stamp stamp;
  std::uint16_t item;  // That runs it. For an async copy, the stamp's is another.
  std::uint64_t address;
  std::uint64_t bytes;
  const std::byte* value;  // Of a plain write.
  bool fills;              // The value is one byte.
};

// The earlier access of a race.
struct Conflict {
  Deed deed;
  Stamp stamp;
  std::uint64_t address;
};

// The accesses to a short run of memory, in cells that are as wide as the narrowest of them allows. For each cell and
// each kind of access it keeps two, from work-items that are as far apart as any: whatever is not ordered after all of
// them is then not ordered after one of the two.
class LineHistory {
 public:
  static constexpr std::uint64_t bytes = 256;

  // Takes that part of the touch, which lies within the line. Adds a conflict for each source line that it races with.
  // For any number of threads, if it is global memory.
  void add(std::uint64_t begin, std::uint64_t end, const Touch& touch, const GroupOrder& order,
           std::vector<Conflict>& conflicts);

 private:
  // A stamp for each cell, or null. Most lines need few of their planes, and a vector would take thrice the room.
  using Plane = std::unique_ptr<Stamp[]>;
  using Planes = std::array<Plane, 2>;  // If a cell has one stamp, that is in the first.
  template <Deed>
  class Cell;

  void narrow(unsigned cell_bits);

  SpinLock lock_;  // Guards the rest.
  unsigned cell_bits_ = 4;
  std::array<Planes, 4> deeds_;
  std::unique_ptr<std::array<std::byte, bytes>> written_;  // By the last plain writes.
};

// For any number of threads, each with a Cursor.
class History {
  static constexpr std::uint64_t page_lines = 32;
  struct Page {
    Page() = default;
    Page(const Page&) = delete;
    ~Page();

    std::array<std::atomic<LineHistory*>, page_lines> lines{};
  };

 public:
  class Cursor {
   public:
    explicit Cursor(History& history) : history_(history) {}

    void add(const Touch& touch, const GroupOrder& order, std::vector<Conflict>& conflicts);

   private:
    LineHistory& line_at(std::uint64_t address);

    History& history_;
    std::array<std::pair<std::uint64_t, Page*>, 509> recent_{};  // A prime, as buffers are often aligned alike.
  };

 private:
  std::mutex mutex_;  // Guards the map, but not its pages.
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace heddle::compiler::checking
