// Data that tasks read and write, and that may have copies on several memory nodes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "runtime/host_block.h"
#include "support/ref.h"

namespace heddle::runtime {

struct Replicas;

// Tasks hold a reference to each handle that they use until they have run, so its owner may let go at any time.
class Handle final : public RefCounted {
 public:
  // Contents are undefined until a task writes them. Throws std::bad_alloc.
  static Ref<Handle> allocate(std::size_t bytes);
  // The same, starting with a copy of `contents`.
  static Ref<Handle> allocate_copy(std::span<const std::byte> contents);
  // The caller's memory, at any alignment, becomes the host's copy. It must outlive the handle.
  static Ref<Handle> wrap(std::span<std::byte> memory);
  // The same for memory that is also reached by plain pointers (SVM): it is never copied to another node.
  static Ref<Handle> wrap_shared(std::span<std::byte> memory);

  // The host's copy, which never moves. It is up to date only where a task has made it so: see machine::map.
  std::byte* host() const { return memory_.data(); }
  std::size_t size() const { return memory_.size(); }
  bool owns_host() const { return block_.data() != nullptr; }
  bool is_shared() const { return origin_ == Origin::shared; }
  bool is_address_known() const { return is_address_known_; }
  bool stays_on_host() const { return is_shared() || is_address_known_; }
  bool starts_undefined() const { return origin_ == Origin::undefined; }

  // While the host's copy is not held, its pages may be given up between tasks, and other hosts keep its bytes. A
  // handle starts with one hold.
  void hold_host() { ++host_holds_; }
  void let_go_of_host() { --host_holds_; }
  bool is_host_held() const { return host_holds_ > 0; }

  // The next task to use it may keep its address for later ones, so all run on the host from now on.
  void fix_address() {
    if (!is_address_known_.exchange(true)) hold_host();
  }

  // `hook` is called when the last reference has gone, on the thread that dropped it, with no lock of the runtime's
  // held. There is one hook; set it before the handle is shared.
  void on_release(std::function<void()> hook) { release_hook_ = std::move(hook); }

 private:
  friend class Coherence;
  enum class Origin { undefined, defined, shared };

  Handle(HostBlock block, std::span<std::byte> memory, Origin origin);
  ~Handle() override;

  HostBlock block_;
  std::span<std::byte> memory_;
  Origin origin_;
  std::atomic<std::int32_t> host_holds_ = 1;
  std::atomic<bool> is_address_known_ = false;
  std::function<void()> release_hook_;
  std::shared_ptr<Replicas> replicas_;  // Made when a runtime with several nodes first uses the handle.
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

 private:
  Handle* handle_ = nullptr;
  std::byte* host_;
};

struct Slice {
  Location start;
  std::size_t bytes;
};

}  // namespace heddle::runtime
