// One GPU, as its memory, its stream and its loader share it.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "cuda/context.h"
#include "cuda/kernels.h"
#include "cuda/memory_pool.h"
#include "cuda/staging.h"

namespace heddle::cuda {

class Gpu {
 public:
  // Everything that needs the context.
  struct Session {
    Session(int ordinal, std::atomic<bool>& is_usable)
        : context(ordinal, is_usable),
          capacity(free_bytes(context)),
          memory(context, capacity),
          kernels(context),
          uploads(context),
          downloads(context) {
      for (CUstream& stream : streams) stream = context.make_stream();
    }

    Context context;
    std::array<CUstream, runtime::max_streams> streams{};  // For kernels, and for copies and fills within the GPU.
    std::size_t capacity;                                  // What other programs had left at the start.
    MemoryPool memory;
    Kernels kernels;
    Staging uploads;
    Staging downloads;
  };

  Gpu(int ordinal, std::uint64_t memory_bytes) : ordinal(ordinal), capacity_(memory_bytes) {}

  const int ordinal;

  std::uint64_t capacity() const { return capacity_; }
  bool is_usable() const { return is_usable_; }

  // The first call makes it.
  Session& session() {
    if (has_session_.load(std::memory_order_acquire)) return *session_;
    const std::scoped_lock lock(mutex_);
    if (session_) return *session_;
    if (!is_usable_) throw runtime::Declined("its context could not be made");
    try {
      capacity_ = session_.emplace(ordinal, is_usable_).capacity;
      has_session_ = true;
      return *session_;
    } catch (const DriverError&) {
      is_usable_ = false;
      throw;
    }
  }

 private:
  static std::size_t free_bytes(Context& context) {
    std::size_t free = 0;
    std::size_t total = 0;
    context.call(&Driver::memory_info, &free, &total);
    return free;
  }

  std::atomic<std::uint64_t> capacity_;
  std::atomic<bool> is_usable_ = true;
  std::atomic<bool> has_session_ = false;
  std::mutex mutex_;  // Guards the making of the session.
  std::optional<Session> session_;
};

inline CUdeviceptr pointer(runtime::DeviceAddress address) { return static_cast<CUdeviceptr>(address); }

}  // namespace heddle::cuda
