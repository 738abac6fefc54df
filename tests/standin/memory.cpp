#include "tests/standin/memory.h"

#include "support/arithmetic.h"
#include "tests/standin/failure.h"

namespace heddle::standin {
namespace {

constexpr std::uint64_t promised_alignment = 256;
constexpr std::uint64_t gap = std::uint64_t{1} << 32;

}  // namespace

std::shared_ptr<const Region> Memory::allocate(Region::Kind kind, DeviceId owner, std::uint64_t size) {
  const auto region = std::make_shared<Region>(Region{.kind = kind, .owner = owner, .size = size});
  const std::scoped_lock lock(mutex_);
  std::uint64_t& free = free_[owner.index()];
  require(size <= (region->on_host() ? region->storage.max_size() / 2 : free), CUDA_ERROR_OUT_OF_MEMORY,
          "no room for {} bytes; device {} has {} free", size, owner.index(), free);
  region->storage.assign(size + promised_alignment, garbage);
  const auto start = reinterpret_cast<std::uintptr_t>(region->storage.data());
  region->bytes = region->storage.data() + (round_up(start, promised_alignment) - start);
  if (region->on_host()) {
    region->address = reinterpret_cast<std::uintptr_t>(region->bytes);
  } else {
    region->address = next_address_ + promised_alignment;  // No better aligned than is promised.
    next_address_ += round_up(size, gap) + gap;
    free -= size;
  }
  return regions_[region->address] = region;
}

void Memory::register_host(DeviceId owner, std::byte* bytes, std::uint64_t size) {
  const auto address = reinterpret_cast<std::uintptr_t>(bytes);
  const std::scoped_lock lock(mutex_);
  if (const auto after = regions_.lower_bound(address + size); after != regions_.begin()) {
    const Region& before = *std::prev(after)->second;
    require(before.address + before.size <= address, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
            "{} bytes at {:#x} overlap memory that is already pinned", size, address);
  }
  regions_[address] = std::make_shared<Region>(Region{Region::Kind::host_registered, owner, address, size, bytes});
}

void Memory::release(Region::Kind kind, std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto found = regions_.find(address);
  require(found != regions_.end() && found->second->kind == kind,
          kind == Region::Kind::host_registered ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE,
          "{:#x} is not the start of a live allocation of this kind", address);
  erase(found);
}

void Memory::release_all(DeviceId owner) {
  const std::scoped_lock lock(mutex_);
  for (auto position = regions_.begin(); position != regions_.end();)
    position = position->second->owner == owner ? erase(position) : std::next(position);
}

Memory::Regions::iterator Memory::erase(Regions::iterator position) {
  const Region& region = *position->second;
  if (!region.on_host()) free_[region.owner.index()] += region.size;
  return regions_.erase(position);
}

std::shared_ptr<const Region> Memory::find(std::uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  const std::shared_ptr<const Region>& region = std::prev(after)->second;
  return region->holds(address, 1) ? region : nullptr;
}

std::uint64_t Memory::free_bytes(DeviceId device) const {
  const std::scoped_lock lock(mutex_);
  return free_[device.index()];
}

}  // namespace heddle::standin
