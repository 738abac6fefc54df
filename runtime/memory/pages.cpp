#include "runtime/memory/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace heddle::runtime {
namespace {

std::byte* start_of_page(std::byte* address) {
  return address - reinterpret_cast<std::uintptr_t>(address) % static_cast<std::uintptr_t>(getpagesize());
}

}  // namespace

bool lacks_pages(std::span<std::byte> bytes) {
  unsigned char state = 0;
  return mincore(start_of_page(&bytes.back()), 1, &state) == 0 && (state & 1) == 0;
}

void fault_pages_in(std::span<std::byte> bytes) {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older C libraries do not name.
  std::byte* first = start_of_page(bytes.data());
  madvise(first, static_cast<std::size_t>(bytes.data() - first) + bytes.size(), populate_write);
}

}  // namespace heddle::runtime
