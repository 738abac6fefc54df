// The memory that OpenCL handles point to. It is never freed, so any value can be checked without touching what it
// points to, and the loader can still dispatch on a handle whose object is gone.
#pragma once

#include <atomic>
#include <cstdint>

#include "icd/core/opencl.h"

namespace heddle::icd {

class Object;

enum class ObjectKind : std::uint32_t {
  none,
  platform,
  device,
  context,
  queue,
  memory,
  sampler,
  program,
  kernel,
  event,
  command_buffer
};

struct HandleSlot {
  const cl_icd_dispatch* dispatch = nullptr;  // First, where cl_khr_icd puts it.
  std::atomic<ObjectKind> kind = ObjectKind::none;
  std::atomic<std::uint32_t> generation = 0;  // Tells a slot's successive objects apart.
  Object* object = nullptr;
  HandleSlot* next_free = nullptr;
};

HandleSlot& claim_slot(ObjectKind kind, Object& object);
void free_slot(HandleSlot& slot) noexcept;

// The slot that `handle` points to, if it holds a live object of that kind. Takes no lock.
HandleSlot* find_slot(const void* handle, ObjectKind kind) noexcept;

}  // namespace heddle::icd
