// The memory that a running grid can reach, and the checks on each access.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "cuda/standin/ptx/program.h"

namespace heddle::standin::ptx {

enum class Access : std::uint8_t { read, noncoherent_read, write, atomic };

// Where shared and local memory appear among generic addresses. Global and constant addresses are generic as they are.
inline constexpr std::uint64_t window_bytes = std::uint64_t{1} << 32;
inline constexpr std::uint64_t shared_window = std::uint64_t{0x0B5A} << 48;
inline constexpr std::uint64_t local_window = std::uint64_t{0x0A10} << 48;

class Spaces {
 public:
  // `reachable` are the devices whose allocations the grid may touch.
  Spaces(const Memory& memory, std::vector<DeviceId> reachable, std::vector<std::byte> parameters,
         std::uint64_t shared_bytes, bool watch_noncoherent_loads);

  void start_block();

  // `bytes` is a power of two. `frame` is the thread's local memory. Throws Failure.
  std::byte* locate(Space space, std::uint64_t address, std::uint64_t bytes, Access access,
                    std::span<std::byte> frame) {
    if ((address & (bytes - 1)) != 0) misaligned(address, bytes);
    if (space == Space::generic) space = resolve(address);
    if (space == Space::global || space == Space::constant) return locate_global(address, bytes, access);
    const std::span<std::byte> all = space == Space::local ? frame : space == Space::shared ? shared_ : parameters_;
    const bool allowed =
        space == Space::shared || access == Access::read || (space == Space::local && access == Access::write);
    if (address >= all.size() || bytes > all.size() - address || !allowed) illegal(space, address, bytes);
    return all.data() + address;
  }

 private:
  struct Touched {
    std::shared_ptr<const Region> region;
    // For each byte, whether it was written and whether ld.global.nc read it. Pages that stay zero cost nothing.
    std::unique_ptr<std::uint8_t[], decltype(&std::free)> history{nullptr, &std::free};
  };

  // Makes a generic address one of the space that it gives.
  static Space resolve(std::uint64_t& address) {
    const std::uint64_t window = address & ~(window_bytes - 1);
    if (window != shared_window && window != local_window) return Space::global;
    address -= window;
    return window == shared_window ? Space::shared : Space::local;
  }

  std::byte* locate_global(std::uint64_t address, std::uint64_t bytes, Access access);
  void select_region(std::uint64_t address, std::uint64_t bytes);
  [[noreturn]] static void misaligned(std::uint64_t address, std::uint64_t bytes);
  [[noreturn]] static void illegal(Space space, std::uint64_t address, std::uint64_t bytes);

  const Memory& memory_;
  std::vector<DeviceId> reachable_;
  std::vector<std::byte> parameters_;
  std::vector<std::byte> shared_;
  bool watch_noncoherent_loads_;
  std::vector<Touched> touched_;
  Touched* latest_ = nullptr;
};

}  // namespace heddle::standin::ptx
