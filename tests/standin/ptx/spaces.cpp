#include "tests/standin/ptx/spaces.h"

#include <algorithm>
#include <new>

#include "tests/standin/failure.h"

namespace heddle::standin::ptx {
namespace {

[[noreturn]] void illegal(Space space, std::uint64_t address, std::uint64_t bytes) {
  constexpr std::array names = {"generic", "register", "parameter", "local", "shared", "global", "constant"};
  fail(CUDA_ERROR_ILLEGAL_ADDRESS, "an access of {} bytes at {} address {:#x} is out of bounds or not allowed", bytes,
       names[static_cast<std::size_t>(space)], address);
}

}  // namespace

Spaces::Spaces(const Program& program, const Launch& launch, const Memory& memory)
    : program_(program),
      memory_(memory),
      reachable_(launch.reachable),
      parameters_(launch.parameters),
      shared_(program.static_shared_bytes + launch.dynamic_shared_bytes) {}

void Spaces::start_block() { std::ranges::fill(shared_, garbage); }

Stretch Spaces::check(Space space, std::uint64_t address, std::uint64_t bytes, Access access) {
  if ((address & (bytes - 1)) != 0)
    fail(CUDA_ERROR_MISALIGNED_ADDRESS, "an access of {} bytes at {:#x} is not aligned", bytes, address);
  const std::uint64_t window = space == Space::generic ? window_of(address) : 0;
  if (window != 0) space = window == shared_window ? Space::shared : Space::local;
  const auto within = [&](std::uint64_t size, std::byte* start, bool allowed) {
    if (!allowed || size < bytes || address - window > size - bytes) illegal(space, address - window, bytes);
    return Stretch{window, size - bytes + 1, start};
  };
  switch (space) {
    case Space::shared: return within(shared_.size(), shared_.data(), true);
    case Space::local: return within(program_.local_bytes, nullptr, access != Access::atomic);
    case Space::param: return within(parameters_.size(), parameters_.data(), access == Access::read);
    default: return check_global(address, bytes, access);
  }
}

Stretch Spaces::check_global(std::uint64_t address, std::uint64_t bytes, Access access) {
  const Touched& touched = touch(address, bytes);
  const Region& region = *touched.region;
  const bool writes = access == Access::write || access == Access::atomic;
  if (writes && region.kind == Region::Kind::module_constant) illegal(Space::constant, address, bytes);
  return {region.address, region.size - bytes + 1, region.bytes,
          access == Access::read ? nullptr : touched.history.get()};
}

void fail_as_incoherent(std::uint64_t address) {
  fail(CUDA_ERROR_ILLEGAL_ADDRESS, "the grid both writes {:#x} and reads it with ld.global.nc", address);
}

Spaces::Touched& Spaces::touch(std::uint64_t address, std::uint64_t bytes) {
  for (Touched& known : touched_)
    if (known.region->holds(address, bytes)) return known;
  const std::shared_ptr<const Region> region = memory_.find(address);
  if (!region || !region->holds(address, bytes)) illegal(Space::global, address, bytes);
  require(region->on_host() || std::ranges::count(reachable_, region->owner) > 0, CUDA_ERROR_ILLEGAL_ADDRESS,
          "{:#x} is on device {}, to which peer access is not enabled", address, region->owner.index());
  Touched& added = touched_.emplace_back(Touched{region});
  if (!program_.has_noncoherent_loads) return added;
  added.history.reset(static_cast<std::uint8_t*>(std::calloc(region->size, 1)));
  if (!added.history) throw std::bad_alloc();
  return added;
}

}  // namespace heddle::standin::ptx
