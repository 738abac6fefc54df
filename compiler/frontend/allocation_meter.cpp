#include "compiler/frontend/allocation_meter.h"

#include <llvm/Support/SaveAndRestore.h>
#include <pthread.h>

#include <atomic>
#include <cassert>
#include <new>

#include "support/memory_reserve.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t overhead_bytes = 64;  // The allocator's for a block, and the meter's.
// Smaller blocks may belong to a static object that Clang made on first use.
constexpr std::size_t least_abandoned_bytes = std::size_t{64} << 10;

// Not a thread_local variable: glibc allocates those at a thread's first use, and aborts if it cannot.
pthread_key_t meter_key;
std::atomic<bool> has_meter_key = false;

void set_current_meter(AllocationMeter* meter) {
  static const bool is_made = pthread_key_create(&meter_key, nullptr) == 0;
  if (!is_made || pthread_setspecific(meter_key, meter) != 0) throw std::bad_alloc();
  has_meter_key = true;
}

template <class Allocate>
void* metered(std::size_t bytes, AllocationMeter::Kind kind, Allocate allocate, std::align_val_t alignment = {}) {
  AllocationMeter* meter = AllocationMeter::current();
  if (meter) meter->before_allocating(bytes);
  void* block = with_reserve(allocate);
  if (meter && block) meter->allocated(block, bytes, kind, static_cast<std::size_t>(alignment));
  return block;
}

void* unmetered(void* block) {
  if (AllocationMeter* meter = AllocationMeter::current()) meter->freed(block);
  return block;
}

}  // namespace

AllocationMeter::AllocationMeter(const Budget& budget) : budget_(budget) {
  assert(!current());
  set_current_meter(this);
}

AllocationMeter::~AllocationMeter() { pthread_setspecific(meter_key, nullptr); }

AllocationMeter* AllocationMeter::current() {
  auto* meter = has_meter_key ? static_cast<AllocationMeter*>(pthread_getspecific(meter_key)) : nullptr;
  return meter && !meter->is_paused_ ? meter : nullptr;
}

void AllocationMeter::before_allocating(std::size_t bytes) {
  if (!std::exchange(is_checking_, false)) return;  // Making the exception allocates too.
  budget_.check_time();
  budget_.check_memory(llvm::SaturatingAdd(bytes_, bytes));
  is_checking_ = true;
}

void AllocationMeter::allocated(void* block, std::size_t bytes, Kind kind, std::size_t alignment) {
  freed(block);  // The standard library may have freed the last block at this address, unseen.
  const llvm::SaveAndRestore pause(is_paused_, true);
  blocks_[block] = {bytes, kind, alignment};
  bytes_ += bytes + overhead_bytes;
}

void AllocationMeter::freed(void* block) {
  const auto found = blocks_.find(block);
  if (found == blocks_.end()) return;
  bytes_ -= found->second.bytes + overhead_bytes;
  blocks_.erase(found);
}

void AllocationMeter::free_abandoned_blocks() {
  is_paused_ = true;
  for (const auto& [address, block] : blocks_) {
    if (block.bytes < least_abandoned_bytes) continue;
    switch (block.kind) {
      case Kind::malloc: std::free(address); break;
      case Kind::array: ::operator delete[](address); break;
      case Kind::aligned: ::operator delete(address, std::align_val_t{block.alignment}); break;
      case Kind::object: break;  // It may be a string's, such as the log's.
    }
  }
}

}  // namespace heddle::compiler

// The linker's --wrap sends the library's calls here, in place of those in support/memory_reserve.cpp. __real_ is the
// process's own.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

using heddle::compiler::metered;
using heddle::compiler::unmetered;
using BlockKind = heddle::compiler::AllocationMeter::Kind;

void* __real_malloc(std::size_t);
void* __real_calloc(std::size_t, std::size_t);
void* __real_realloc(void*, std::size_t);
void __real_free(void*);
void* __real__Znwm(std::size_t);
void* __real__Znam(std::size_t);
void* __real__ZnwmRKSt9nothrow_t(std::size_t, const std::nothrow_t&);
void* __real__ZnwmSt11align_val_t(std::size_t, std::align_val_t);
void* __real__ZnwmSt11align_val_tRKSt9nothrow_t(std::size_t, std::align_val_t, const std::nothrow_t&);
void __real__ZdlPv(void*);
void __real__ZdlPvm(void*, std::size_t);
void __real__ZdaPv(void*);
void __real__ZdaPvm(void*, std::size_t);
void __real__ZdlPvSt11align_val_t(void*, std::align_val_t);
void __real__ZdlPvmSt11align_val_t(void*, std::size_t, std::align_val_t);

void* __wrap_malloc(std::size_t bytes) {
  return metered(bytes, BlockKind::malloc, [&] { return __real_malloc(bytes); });
}
void* __wrap_calloc(std::size_t count, std::size_t size) {
  return metered(llvm::SaturatingMultiply(count, size), BlockKind::malloc, [&] { return __real_calloc(count, size); });
}
void* __wrap_realloc(void* block, std::size_t bytes) {
  return metered(bytes, BlockKind::malloc, [&] { return __real_realloc(unmetered(block), bytes); });
}
void* __wrap__Znwm(std::size_t bytes) {
  return metered(bytes, BlockKind::object, [&] { return __real__Znwm(bytes); });
}
void* __wrap__Znam(std::size_t bytes) {
  return metered(bytes, BlockKind::array, [&] { return __real__Znam(bytes); });
}
void* __wrap__ZnwmRKSt9nothrow_t(std::size_t bytes, const std::nothrow_t& tag) {
  return metered(bytes, BlockKind::object, [&] { return __real__ZnwmRKSt9nothrow_t(bytes, tag); });
}
void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  return metered(bytes, BlockKind::aligned, [&] { return __real__ZnwmSt11align_val_t(bytes, alignment); }, alignment);
}
void* __wrap__ZnwmSt11align_val_tRKSt9nothrow_t(std::size_t bytes, std::align_val_t alignment,
                                                const std::nothrow_t& tag) {
  const auto allocate = [&] { return __real__ZnwmSt11align_val_tRKSt9nothrow_t(bytes, alignment, tag); };
  return metered(bytes, BlockKind::aligned, allocate, alignment);
}

void __wrap_free(void* block) { __real_free(unmetered(block)); }
void __wrap__ZdlPv(void* block) { __real__ZdlPv(unmetered(block)); }
void __wrap__ZdlPvm(void* block, std::size_t bytes) { __real__ZdlPvm(unmetered(block), bytes); }
void __wrap__ZdaPv(void* block) { __real__ZdaPv(unmetered(block)); }
void __wrap__ZdaPvm(void* block, std::size_t bytes) { __real__ZdaPvm(unmetered(block), bytes); }
void __wrap__ZdlPvSt11align_val_t(void* block, std::align_val_t alignment) {
  __real__ZdlPvSt11align_val_t(unmetered(block), alignment);
}
void __wrap__ZdlPvmSt11align_val_t(void* block, std::size_t bytes, std::align_val_t alignment) {
  __real__ZdlPvmSt11align_val_t(unmetered(block), bytes, alignment);
}
}
// NOLINTEND(bugprone-reserved-identifier)
