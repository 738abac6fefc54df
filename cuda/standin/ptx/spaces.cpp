#include "cuda/standin/ptx/spaces.h"

#include <algorithm>
#include <new>

#include "cuda/standin/failure.h"

namespace heddle::standin::ptx {

Spaces::Spaces(const Memory& memory, std::vector<DeviceId> reachable, std::vector<std::byte> parameters,
               std::uint64_t shared_bytes, bool watch_noncoherent_loads)
    : memory_(memory),
      reachable_(std::move(reachable)),
      parameters_(std::move(parameters)),
      shared_(shared_bytes),
      watch_noncoherent_loads_(watch_noncoherent_loads) {}

void Spaces::start_block() { std::ranges::fill(shared_, garbage); }

std::byte* Spaces::locate_global(std::uint64_t address, std::uint64_t bytes, Access access) {
  if (!latest_ || !latest_->region->holds(address, bytes)) select_region(address, bytes);
  const Region& region = *latest_->region;
  if (access == Access::read) return region.at(address);
  const bool writes = access != Access::noncoherent_read;
  if (writes && region.kind == Region::Kind::module_constant) illegal(Space::constant, address, bytes);
  if (watch_noncoherent_loads_) {
    constexpr std::uint8_t written = 1, read_noncoherently = 2;
    for (std::uint8_t& history : std::span(&latest_->history[address - region.address], bytes))
      if ((history |= writes ? written : read_noncoherently) == (written | read_noncoherently))
        fail(CUDA_ERROR_ILLEGAL_ADDRESS, "the grid both writes {:#x} and reads it with ld.global.nc", address);
  }
  return region.at(address);
}

void Spaces::select_region(std::uint64_t address, std::uint64_t bytes) {
  for (Touched& known : touched_) {
    latest_ = &known;
    if (known.region->holds(address, bytes)) return;
  }
  const std::shared_ptr<const Region> region = memory_.find(address);
  if (!region || !region->holds(address, bytes)) illegal(Space::global, address, bytes);
  require(region->on_host() || std::ranges::count(reachable_, region->owner) > 0, CUDA_ERROR_ILLEGAL_ADDRESS,
          "{:#x} is on device {}, to which peer access is not enabled", address, region->owner.index());
  latest_ = &touched_.emplace_back(Touched{region});
  if (!watch_noncoherent_loads_) return;
  latest_->history.reset(static_cast<std::uint8_t*>(std::calloc(region->size, 1)));
  if (!latest_->history) throw std::bad_alloc();
}

void Spaces::misaligned(std::uint64_t address, std::uint64_t bytes) {
  fail(CUDA_ERROR_MISALIGNED_ADDRESS, "an access of {} bytes at {:#x} is not aligned", bytes, address);
}

void Spaces::illegal(Space space, std::uint64_t address, std::uint64_t bytes) {
  constexpr std::array names = {"generic", "register", "parameter", "local", "shared", "global", "constant"};
  fail(CUDA_ERROR_ILLEGAL_ADDRESS, "an access of {} bytes at {} address {:#x} is out of bounds or not allowed", bytes,
       names[static_cast<std::size_t>(space)], address);
}

}  // namespace heddle::standin::ptx
