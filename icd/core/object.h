// What all OpenCL objects share: a handle, the program's count of references, and the check of a handle.
#pragma once

#include <atomic>

#include "icd/core/error.h"
#include "icd/core/handle_table.h"
#include "support/ref.h"

namespace heddle::icd {

class Context;

// Each reference that the program holds is also a RefCounted one. They are counted apart so that one release too many
// is refused, instead of freeing what a command or another object still uses.
class Object : public RefCounted {
 public:
  void retain_for_program() {
    retain();
    program_references_.fetch_add(1, std::memory_order_relaxed);
  }
  // False if the program holds none.
  bool release_for_program() {
    cl_uint count = program_references_.load(std::memory_order_relaxed);
    do {
      if (count == 0) return false;
    } while (!program_references_.compare_exchange_weak(count, count - 1, std::memory_order_relaxed));
    release();
    return true;
  }
  // The answer to CL_*_REFERENCE_COUNT. An object that only others keep alive has one.
  cl_uint reported_references() const {
    const cl_uint count = program_references_.load(std::memory_order_relaxed);
    return count == 0 ? 1 : count;
  }

  // The context whose callback hears of errors in calls on this object.
  virtual const Context* listener() const { return nullptr; }

  HandleSlot& slot() const { return slot_; }

 protected:
  explicit Object(ObjectKind kind) : slot_(claim_slot(kind, *this)) {}
  ~Object() override { free_slot(slot_); }

 private:
  HandleSlot& slot_;
  std::atomic<cl_uint> program_references_ = 0;
};

// Ties a handle type to its class, its "invalid" code and its name in messages.
template <class Handle>
struct HandleTraits;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define HEDDLE_HANDLE(Handle, Class, object_kind, invalid_code) \
  class Class;                                                  \
  template <>                                                   \
  struct HandleTraits<Handle> {                                 \
    using Type = Class;                                         \
    static constexpr ObjectKind kind = ObjectKind::object_kind; \
    static constexpr cl_int invalid = invalid_code;             \
    static constexpr const char* name = #Handle;                \
  }
// NOLINTEND(bugprone-macro-parentheses)
HEDDLE_HANDLE(cl_platform_id, Platform, platform, CL_INVALID_PLATFORM);
HEDDLE_HANDLE(cl_device_id, Device, device, CL_INVALID_DEVICE);
HEDDLE_HANDLE(cl_context, Context, context, CL_INVALID_CONTEXT);
HEDDLE_HANDLE(cl_command_queue, Queue, queue, CL_INVALID_COMMAND_QUEUE);
HEDDLE_HANDLE(cl_mem, Memory, memory, CL_INVALID_MEM_OBJECT);
HEDDLE_HANDLE(cl_sampler, Sampler, sampler, CL_INVALID_SAMPLER);
HEDDLE_HANDLE(cl_program, Program, program, CL_INVALID_PROGRAM);
HEDDLE_HANDLE(cl_kernel, Kernel, kernel, CL_INVALID_KERNEL);
HEDDLE_HANDLE(cl_event, Event, event, CL_INVALID_EVENT);
HEDDLE_HANDLE(cl_command_buffer_khr, CommandBuffer, command_buffer, CL_INVALID_COMMAND_BUFFER_KHR);
#undef HEDDLE_HANDLE

template <class Handle>
using ObjectOf = HandleTraits<Handle>::Type;

template <class Handle>
class ApiObject : public Object {
 public:
  Handle handle() const { return reinterpret_cast<Handle>(&slot()); }

 protected:
  ApiObject() : Object(HandleTraits<Handle>::kind) {}
};

// Null unless the handle is a live one of its type.
template <class Handle>
ObjectOf<Handle>* find(Handle handle) {
  const HandleSlot* slot = find_slot(handle, HandleTraits<Handle>::kind);
  return slot ? static_cast<ObjectOf<Handle>*>(slot->object) : nullptr;
}

template <class Handle>
ObjectOf<Handle>& checked(Handle handle, cl_int invalid = HandleTraits<Handle>::invalid) {
  ObjectOf<Handle>* object = find(handle);
  require(object != nullptr, invalid, "{} is not a live {}", static_cast<const void*>(handle),
          HandleTraits<Handle>::name);
  return *object;
}

template <class T>
auto handle_or_null(const T* object) {
  return object ? object->handle() : nullptr;
}

// Gives the program a reference.
template <class T>
auto hand_out(T& object) {
  object.retain_for_program();
  return object.handle();
}

// Names an object without keeping it alive.
template <class T>
class Weak {
 public:
  Weak() = default;
  explicit Weak(T& object) : slot_(&object.slot()), generation_(slot_->generation.load(std::memory_order_relaxed)) {}

  bool is_set() const { return slot_ != nullptr; }
  // Null if the object is gone.
  T* get() const {
    const bool live = slot_ && slot_->generation.load(std::memory_order_relaxed) == generation_;
    return live ? static_cast<T*>(slot_->object) : nullptr;
  }

 private:
  const HandleSlot* slot_ = nullptr;
  std::uint32_t generation_ = 0;
};

}  // namespace heddle::icd
