// Finds the handle that a plain pointer points into.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/memory/handle.h"

namespace heddle::runtime {

// From any thread.
class AddressRegistry {
 public:
  struct Entry {
    Ref<Handle> handle;
    Slice slice;             // The bytes that the program was given.
    bool is_shared = false;  // The program uses them at any time, with no command to say so.
    // Even so, a launch may run on a fresh copy of them on another node. Otherwise they stay on the host.
    bool may_be_copied = false;
    bool is_read_only = false;  // The program has said that no kernel writes them.
  };

  struct Found : Entry {
    std::size_t offset;  // Of the pointer, in the slice.

    Location location() const { return slice.start + offset; }
    std::size_t bytes_left() const { return slice.bytes - offset; }
  };

  void add(Entry entry);
  bool remove(const std::byte* start);  // False if no entry starts there.
  std::optional<Found> find(const std::byte* pointer) const;
  std::optional<Found> find_with_end(const std::byte* pointer) const;  // It may be just past the last byte.
  bool empty() const { return is_empty_.load(std::memory_order_relaxed); }

  // For a kernel that follows pointers which it has loaded, and so may reach any entry. All keep their host addresses
  // from now on, later ones too. Gives those that may have bytes on other nodes.
  std::vector<Found> fix_addresses();

 private:
  std::atomic<bool> is_empty_ = true;
  mutable std::mutex mutex_;  // Guards the rest.
  std::map<const std::byte*, Entry> entries_;
  bool are_fixed_ = false;
};

}  // namespace heddle::runtime
