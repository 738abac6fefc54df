#include "runtime/memory/address_registry.h"

namespace heddle::runtime {

void AddressRegistry::add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  entry.handle->allow_pointers();
  if ((entry.is_shared && !entry.may_be_copied) || are_fixed_) entry.handle->expose(Handle::Exposure::fixed_address);
  const std::byte* start = entry.slice.start.host();
  entries_.emplace(start, std::move(entry));
  is_empty_ = false;
}

bool AddressRegistry::remove(const std::byte* start) {
  std::unique_lock lock(mutex_);
  const auto removed = entries_.extract(start);
  is_empty_ = entries_.empty();
  lock.unlock();  // A handle's destructor may wait for a transfer.
  return !removed.empty();
}

std::optional<AddressRegistry::Found> AddressRegistry::find(const std::byte* pointer) const {
  std::optional<Found> found = find_with_end(pointer);
  if (found && found->bytes_left() == 0) found.reset();
  return found;
}

std::optional<AddressRegistry::Found> AddressRegistry::find_with_end(const std::byte* pointer) const {
  if (empty()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto after = entries_.upper_bound(pointer);
  if (after == entries_.begin()) return std::nullopt;
  const auto& [start, entry] = *std::prev(after);
  const auto offset = static_cast<std::size_t>(pointer - start);
  return offset <= entry.slice.bytes ? std::optional(Found{entry, offset}) : std::nullopt;
}

std::vector<AddressRegistry::Found> AddressRegistry::fix_addresses() {
  const std::scoped_lock lock(mutex_);
  are_fixed_ = true;
  std::vector<Found> away;
  for (const auto& [start, entry] : entries_) {
    entry.handle->expose(Handle::Exposure::fixed_address);
    if (!entry.is_shared) away.push_back({entry, 0});
  }
  return away;
}

}  // namespace heddle::runtime
