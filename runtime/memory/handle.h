// Data that tasks read and write, and that may have copies on several memory nodes.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "runtime/memory/host_block.h"
#include "support/range.h"
#include "support/ref.h"

namespace heddle::runtime {

struct Replicas;

enum class Contents { undefined, defined };

// Tasks hold a reference to each handle that they use until they have run, so its owner may let go at any time.
class Handle final : public RefCounted {
 public:
  // Undefined contents are never moved. Throws std::bad_alloc.
  static Ref<Handle> allocate(std::size_t bytes, Contents contents = Contents::undefined);
  static Ref<Handle> allocate_copy(std::span<const std::byte> contents);
  // The caller's memory, at any alignment, becomes the host's copy. It must outlive the handle.
  static Ref<Handle> wrap(std::span<std::byte> memory);

  // The host's copy, which never moves. It is up to date only where a task has made it so: see commands::map.
  std::byte* host() const { return memory_.data(); }
  std::size_t size() const { return memory_.size(); }
  bool owns_host() const { return block_.data() != nullptr; }
  bool starts_undefined() const { return contents_ == Contents::undefined; }
  std::uint64_t serial() const { return serial_; }  // No other handle of the process has it, and none has 0.

  // While the host's copy is not held, its pages may be given up between tasks. A handle starts with one hold.
  void hold_host() { ++host_holds_; }
  void let_go_of_host() { --host_holds_; }
  bool is_host_held() const { return host_holds_ > 0; }

  // Each of these says more than the one before, and lasts. From the first on, all its tasks run on the host.
  enum class Exposure {
    none,
    fixed_address,   // A pointer that is not an argument may lead to it.
    address_stored,  // A kernel has had its address, and any kernel that is given it may reach other handles from it.
  };
  void expose(Exposure exposure);
  Exposure exposure() const { return exposure_.load(std::memory_order_relaxed); }
  bool stays_on_host() const {
    return exposure() != Exposure::none || write_mappings_.load(std::memory_order_relaxed) > 0;
  }

  // A kernel that is given a pointer into it accesses all of it, even while the program writes another part. So such a
  // handle stays on the host from a map for writing until the unmap.
  void allow_pointers() { has_pointers_ = true; }
  bool has_pointers() const { return has_pointers_; }
  void begin_write_mapping() { ++write_mappings_; }
  void end_write_mapping();  // Its map may have failed.

  // `hook` is called when the last reference has gone, on the thread that dropped it, with no lock of the runtime's
  // held. There is one hook; set it before the handle is shared.
  void on_release(std::function<void()> hook) { release_hook_ = std::move(hook); }

  // Made when a runtime with several nodes first uses the handle, and guarded as its Coherence is.
  std::shared_ptr<Replicas> replicas;

 private:
  Handle(HostBlock block, std::span<std::byte> memory, Contents contents);
  ~Handle() override;

  HostBlock block_;
  const std::span<std::byte> memory_;
  const Contents contents_;
  const std::uint64_t serial_;
  std::atomic<std::int32_t> host_holds_ = 1;
  bool has_pointers_ = false;
  std::atomic<std::int32_t> write_mappings_ = 0;
  std::atomic<Exposure> exposure_ = Exposure::none;
  std::function<void()> release_hook_;
};

// Where some bytes start: in a handle, or in plain host memory.
class Location {
 public:
  Location(Handle& handle, std::size_t offset) : handle_(&handle), host_(handle.host() + offset) {}
  // A source is never written through.
  explicit Location(const void* host) : host_(static_cast<std::byte*>(const_cast<void*>(host))) {}

  Handle* handle() const { return handle_; }  // Null for plain host memory.
  std::byte* host() const { return host_; }
  std::size_t offset() const { return static_cast<std::size_t>(host_ - handle_->host()); }

  friend Location operator+(Location location, std::size_t bytes) {
    location.host_ += bytes;
    return location;
  }

 private:
  Handle* handle_ = nullptr;
  std::byte* host_;
};

struct Slice {
  Location start;
  std::size_t bytes;

  Range addresses() const {
    const auto first = reinterpret_cast<std::uintptr_t>(start.host());
    return {first, first + bytes};
  }
};

}  // namespace heddle::runtime
