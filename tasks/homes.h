// The program's memory that handles wrap, so that no two of them use the same bytes unordered.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "heddle/detail/library.h"
#include "tasks/box_tree.h"
#include "tasks/order.h"

namespace heddle::tasks {

// Evenly spaced runs of bytes, in ascending order. CUDA gives the host and every GPU addresses of their own.
class Runs {
 public:
  // The geometry is valid, and not empty.
  Runs(const void* first, const detail::Element& element, const detail::Geometry& geometry);

  std::uint64_t first() const { return first_; }
  bool overlaps(const Runs& other) const;
  // Its addresses, a period that its runs keep to, and their place within that. Runs of one period can overlap only if
  // these boxes do, which tells apart the columns or tiles of one array.
  Box outline() const;

  bool operator==(const Runs&) const = default;

 private:
  std::uint64_t start_of(std::uint64_t run) const;
  std::uint64_t count() const { return planes_ * rows_; }
  bool overlaps(Range bytes) const;

  std::uint64_t first_;
  std::uint64_t run_bytes_;
  std::uint64_t rows_;
  std::uint64_t planes_;
  std::uint64_t row_bytes_;  // From one row to the next, or 0 if there is only one. Likewise for planes.
  std::uint64_t plane_bytes_;
};

// Used under the library's lock.
class Homes {
  struct Wrapping {
    Runs runs;
    TaskRef release;  // Once its handle has gone.
    bool was_written = false;
  };
  using Tree = BoxTree<std::list<Wrapping>>;

 public:
  class Claim {
    friend class Homes;
    Tree* tree_ = nullptr;
    Tree::Node* leaf_ = nullptr;
    std::list<Wrapping>::iterator wrapping_;
  };

  // What earlier handles to the same memory have left.
  struct Legacy {
    std::vector<TaskRef> pending;  // The new handle's tasks must follow these.
    TaskRef failed;                // The values may be wrong, and the program has not been told. May be null.
  };

  // Refuses memory that another handle wraps, unless both are const.
  Claim claim(const Runs& runs, bool is_const, Legacy& legacy);
  // `release` follows all the handle's tasks. It may be null, and the claim may be empty.
  void give_up(Claim claim, TaskRef release, bool was_written);

 private:
  static constexpr std::size_t min_sweep = 64;

  static void inherit(Tree& tree, const Runs& runs, Legacy& legacy);
  void sweep();

  Tree writable_;
  Tree constant_;
  std::size_t claims_until_sweep_ = min_sweep;
};

}  // namespace heddle::tasks
