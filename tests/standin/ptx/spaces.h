// The memory that a running grid can reach, and the checks on each access.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "tests/standin/ptx/grid.h"

namespace heddle::standin::ptx {

enum class Access : std::uint8_t { read, noncoherent_read, write, atomic };

// Where shared and local memory appear among generic addresses. Global and constant addresses are generic as they are.
inline constexpr std::uint64_t shared_window = std::uint64_t{0x0B5A} << 48;
inline constexpr std::uint64_t local_window = std::uint64_t{0x0A10} << 48;

// One of those two, or 0 for global memory.
constexpr std::uint64_t window_of(std::uint64_t generic_address) {
  const std::uint64_t window = generic_address >> 32 << 32;
  return window == shared_window || window == local_window ? window : 0;
}

// Addresses at which accesses like one that has been checked are allowed too, if they are aligned.
struct Stretch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::byte* bytes = nullptr;       // Null for local memory, of which each thread has its own.
  std::uint8_t* history = nullptr;  // For note_use, if the accesses are to be noted.
};

[[noreturn]] void fail_as_incoherent(std::uint64_t address);

// Throws Failure if a byte is now both written and read with ld.global.nc.
inline void note_use(const Stretch& stretch, std::uint64_t address, std::uint64_t bytes, Access access) {
  constexpr std::uint8_t written = 1, read_noncoherently = 2;
  for (std::uint8_t& history : std::span(stretch.history + (address - stretch.first), bytes)) {
    history |= access == Access::noncoherent_read ? read_noncoherently : written;
    if (history == (written | read_noncoherently)) fail_as_incoherent(address);
  }
}

class Spaces {
 public:
  Spaces(const Program& program, const Launch& launch, const Memory& memory);

  void start_block();

  // Gives a stretch that holds the address. `bytes` is a power of two. Throws Failure.
  Stretch check(Space space, std::uint64_t address, std::uint64_t bytes, Access access);

 private:
  struct Touched {
    std::shared_ptr<const Region> region;
    // For each byte, whether it was written and whether ld.global.nc read it. Pages that stay zero cost nothing.
    std::unique_ptr<std::uint8_t[], decltype(&std::free)> history{nullptr, &std::free};
  };

  Stretch check_global(std::uint64_t address, std::uint64_t bytes, Access access);
  Touched& touch(std::uint64_t address, std::uint64_t bytes);

  const Program& program_;
  const Memory& memory_;
  std::vector<DeviceId> reachable_;
  std::vector<std::byte> parameters_;
  std::vector<std::byte> shared_;
  std::vector<Touched> touched_;
};

}  // namespace heddle::standin::ptx
