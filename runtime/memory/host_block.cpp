#include "runtime/memory/host_block.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <new>
#include <span>
#include <vector>

#include "support/arithmetic.h"

namespace heddle::runtime {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

// Nine times the alignment: successive blocks start over 1 KiB apart within a page, so that a loop's loads from one
// do not seem to overlap its recent stores to another, and 32 of them pass before an offset repeats.
constexpr std::size_t stagger_step = 9 * HostBlock::alignment;
constexpr std::size_t stagger_count = 32;
constexpr std::size_t min_staggered_bytes = 4 * page_bytes;

// Kernels that run a few work-items past the end of a buffer go unnoticed on GPUs, whose allocations are padded. This
// keeps them from corrupting the program's heap.
constexpr std::size_t padding_bytes = 256;

// Stencils read the row before the first or after the last, and discard it. These pages are never written, and so take
// no memory.
constexpr std::size_t margin_bytes = std::size_t{256} << 10;

void unmap_with_margins(std::span<std::byte> mapping) {
  munmap(mapping.data() - margin_bytes, mapping.size() + 2 * margin_bytes);
}

std::size_t next_stagger() {
  static std::atomic<std::size_t> blocks = 0;
  return blocks.fetch_add(1, std::memory_order_relaxed) % stagger_count * stagger_step;
}

std::byte* align_up(std::byte* address, std::size_t alignment) {
  return address + (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

// A multiple of any size of base page.
std::size_t mapping_bytes(std::size_t bytes) { return round_up(bytes + stagger_count * stagger_step, 1 << 16); }

// Array libraries make and drop a temporary for each operation, and faulting its pages in costs more than the
// operation. So the latest few mappings are kept.
class SpareMappings {
 public:
  bool has(std::size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock && std::ranges::count(spares_, bytes, &std::span<std::byte>::size) != 0;
  }

  std::byte* take(std::size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return nullptr;
    const auto found = std::ranges::find(spares_, bytes, &std::span<std::byte>::size);
    if (found == spares_.end()) return nullptr;
    std::byte* start = found->data();
    bytes_ -= bytes;
    spares_.erase(found);
    return start;
  }

  void give(std::span<std::byte> mapping) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || mapping.size() > max_bytes) {
      unmap_with_margins(mapping);
      return;
    }
    while (bytes_ + mapping.size() > max_bytes || spares_.size() == max_count) {
      unmap_with_margins(spares_.front());
      bytes_ -= spares_.front().size();
      spares_.erase(spares_.begin());
    }
    spares_.push_back(mapping);
    bytes_ += mapping.size();
  }

 private:
  static constexpr std::size_t max_bytes = std::size_t{272} << 20;
  static constexpr std::size_t max_count = 8;

  std::mutex mutex_;  // Guards the rest. Never waited for, since a forked child may find it locked for good.
  std::vector<std::span<std::byte>> spares_;
  std::size_t bytes_ = 0;
};

SpareMappings& spare_mappings() {
  static auto* const spares = new SpareMappings;
  return *spares;
}

std::atomic<const std::function<void(std::span<std::byte>)>*> placement = nullptr;

std::byte* map_huge_pages(std::size_t bytes) {
  const std::size_t with_margins = bytes + 2 * margin_bytes;
  void* mapped =
      mmap(nullptr, with_margins + huge_page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  std::byte* start = align_up(static_cast<std::byte*>(mapped) + margin_bytes, huge_page_bytes);
  const auto head = static_cast<std::size_t>(start - margin_bytes - static_cast<std::byte*>(mapped));
  if (head != 0) munmap(mapped, head);
  munmap(start + bytes + margin_bytes, huge_page_bytes - head);
  madvise(start, bytes, MADV_HUGEPAGE);
  if (const auto* place = placement.load()) (*place)({start, bytes});
  return start;
}

}  // namespace

void HostBlock::place_large_blocks(std::function<void(std::span<std::byte>)> place) {
  placement = new auto(std::move(place));
}

bool HostBlock::is_large(std::size_t bytes) { return bytes >= huge_page_bytes; }

bool HostBlock::has_spare(std::size_t bytes) { return spare_mappings().has(mapping_bytes(bytes)); }

HostBlock::HostBlock(std::size_t bytes) : size_(bytes) {
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
  if (is_large(bytes)) {
    allocation_ = spare_mappings().take(mapping_bytes(bytes));
    if (!allocation_) allocation_ = map_huge_pages(mapping_bytes(bytes));
    data_ = allocation_ + next_stagger();
    return;
  }
  const bool staggered = bytes >= min_staggered_bytes;
  allocation_ = static_cast<std::byte*>(std::malloc(bytes + padding_bytes + (staggered ? page_bytes : alignment)));
  if (!allocation_) throw std::bad_alloc();
  data_ = staggered ? allocation_ + (next_stagger() - reinterpret_cast<std::uintptr_t>(allocation_)) % page_bytes
                    : align_up(allocation_, alignment);
}

HostBlock::~HostBlock() {
  if (is_large(size_))
    spare_mappings().give({allocation_, mapping_bytes(size_)});
  else
    std::free(allocation_);
}

}  // namespace heddle::runtime
