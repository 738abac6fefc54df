#include "compiler/ir/mappable_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>

namespace heddle::compiler {
namespace {

// The columns of /proc/self/statm that the limits apply to.
constexpr std::size_t all_pages_column = 0;
constexpr std::size_t data_pages_column = 5;

std::size_t bytes_left(int resource, std::size_t column) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
  std::array<std::size_t, data_pages_column + 1> pages{};
  std::ifstream usage("/proc/self/statm");
  for (std::size_t& count : pages) usage >> count;
  return limit.rlim_cur - std::min(limit.rlim_cur, pages[column] * static_cast<std::size_t>(getpagesize()));
}

}  // namespace

std::size_t mappable_bytes() {
  return std::min(bytes_left(RLIMIT_AS, all_pages_column), bytes_left(RLIMIT_DATA, data_pages_column));
}

bool is_address_space_scarce() { return mappable_bytes() < std::size_t{2} << 30; }

}  // namespace heddle::compiler
