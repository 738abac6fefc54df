#include "icd/core/handle_table.h"

#include <array>
#include <mutex>

namespace heddle::icd {
namespace {

// Each chunk is twice the size of the one before, so that a look-up visits few.
constexpr std::size_t chunk_slots(std::size_t chunk) { return std::size_t{1024} << chunk; }

// Constant-initialised and with nothing to destroy, so it serves exit handlers too.
struct Table {
  std::array<std::atomic<HandleSlot*>, 40> chunks{};
  std::mutex mutex;  // Guards what follows.
  std::size_t chunk_count = 0;
  // Free slots are reused oldest first, so that a stale handle stays invalid for long.
  HandleSlot* oldest_free = nullptr;
  HandleSlot* newest_free = nullptr;

  void append_free(HandleSlot& slot) {
    slot.next_free = nullptr;
    (oldest_free ? newest_free->next_free : oldest_free) = &slot;
    newest_free = &slot;
  }

  void grow() {
    auto* slots = new HandleSlot[chunk_slots(chunk_count)];
    for (std::size_t i = 0; i < chunk_slots(chunk_count); ++i) {
      slots[i].dispatch = &dispatch_table();
      append_free(slots[i]);
    }
    chunks[chunk_count++].store(slots, std::memory_order_release);
  }
};

constinit Table table;

}  // namespace

HandleSlot& claim_slot(ObjectKind kind, Object& object) {
  const std::lock_guard lock(table.mutex);
  if (!table.oldest_free) table.grow();
  HandleSlot& slot = *table.oldest_free;
  table.oldest_free = slot.next_free;
  slot.object = &object;
  slot.kind.store(kind, std::memory_order_release);
  return slot;
}

void free_slot(HandleSlot& slot) noexcept {
  slot.kind.store(ObjectKind::none, std::memory_order_relaxed);
  slot.generation.fetch_add(1, std::memory_order_relaxed);
  const std::lock_guard lock(table.mutex);
  table.append_free(slot);
}

HandleSlot* find_slot(const void* handle, ObjectKind kind) noexcept {
  for (std::size_t chunk = 0; HandleSlot* slots = table.chunks[chunk].load(std::memory_order_acquire); ++chunk) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(handle) - reinterpret_cast<std::uintptr_t>(slots);
    if (offset >= chunk_slots(chunk) * sizeof(HandleSlot)) continue;
    HandleSlot& slot = slots[offset / sizeof(HandleSlot)];
    return &slot == handle && slot.kind.load(std::memory_order_acquire) == kind ? &slot : nullptr;
  }
  return nullptr;
}

}  // namespace heddle::icd
