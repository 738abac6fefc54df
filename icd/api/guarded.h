// The wrapper of every entry point: it checks the first handle, and turns an exception into an error code and a
// message for the log and the context's callback.
#pragma once

#include <type_traits>

#include "icd/core/command.h"
#include "icd/core/object.h"
#include "support/memory_reserve.h"

namespace heddle::icd {

// Reports the exception being handled, and gives its code. `subject` may be null.
cl_int report_failure(const char* call, const HandleSlot* subject) noexcept;

// Calls body(object).
template <class Handle, class Body>
cl_int guarded(const char* call, Handle subject, Body body) noexcept {
  try {
    body(checked(subject));
    return CL_SUCCESS;
  } catch (...) {
    return report_failure(call, find_slot(subject, HandleTraits<Handle>::kind));
  }
}

// For a call that gives its code through `status`, and returns what `body` does or else null.
template <class Handle, class Body>
auto guarded(const char* call, Handle subject, cl_int* status, Body body) noexcept {
  std::invoke_result_t<Body, ObjectOf<Handle>&> result = nullptr;
  const cl_int code = guarded(call, subject, [&](ObjectOf<Handle>& object) {
    require_memory_reserve();
    result = body(object);
  });
  if (status) *status = code;
  return result;
}

// Calls body(command).
template <class Body>
cl_int enqueue(const char* call, cl_command_type type, cl_command_queue handle, const Events& events, Body body) {
  return guarded(call, handle, [&](Queue& queue) {
    require_memory_reserve();
    Command command(queue, type, events);
    body(command);
  });
}

// Makes an object, and gives the program its one reference.
template <class T, class... Arguments>
auto create(Arguments&&... arguments) {
  return hand_out(*make_ref<T>(std::forward<Arguments>(arguments)...));
}

template <class Handle>
cl_int retain(const char* call, Handle handle) {
  return guarded(call, handle, [](Object& object) { object.retain_for_program(); });
}

template <class Handle>
cl_int release(const char* call, Handle handle) {
  return guarded(call, handle, [](Object& object) {
    require(object.release_for_program(), HandleTraits<Handle>::invalid, "it has been released as often as retained");
  });
}

template <class Handle>
cl_int on_destruction(const char* call, Handle handle, void (*callback)(Handle, void*), void* user_data) {
  return guarded(call, handle, [&](ObjectOf<Handle>& object) {
    not_null(callback, "the callback");
    object.destructor_callbacks().push([=] { callback(handle, user_data); });
  });
}

template <class Callback>
void require_callback_for(Callback callback, const void* user_data) {
  require(callback || !user_data, CL_INVALID_VALUE, "user_data is given without a callback");
}

}  // namespace heddle::icd
