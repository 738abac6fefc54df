#include "cuda/context.h"

#include <fmt/format.h>

#include <utility>

#include "runtime/backend/code_loader.h"
#include "support/attempt.h"
#include "support/clock.h"
#include "support/log.h"

namespace heddle::cuda {

using namespace std::chrono_literals;

namespace {
thread_local CUcontext current = nullptr;
}

Context::Context(int ordinal, std::atomic<bool>& is_usable) : ordinal_(ordinal), is_usable_(is_usable) {
  cuda::call(&Driver::device, &device_, ordinal);
  cuda::call(&Driver::retain_context, &context_, device_);
  cuda::call(&Driver::context_id, context_, &id_);
}

void Context::require_intact() {
  unsigned long long id = 0;
  const CUresult result = driver()->context_id.pointer(context_, &id);
  const bool is_reset = result == CUDA_SUCCESS
                            ? id != id_
                            : result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT;
  if (!is_reset) return;
  if (is_usable_.exchange(false)) warn(fmt::format("cuda{} will be used no more: the program has reset it", ordinal_));
  throw runtime::Declined("the program has reset it");
}

void Context::make_current() {
  if (current != context_) cuda::call(&Driver::set_context, context_);
  current = context_;
}

void Context::doubt_current() { current = nullptr; }

void Context::call_while_pushed(const std::function<void()>& calls) {
  cuda::call(&Driver::push_context, context_);
  CUcontext before = std::exchange(current, context_);
  const std::exception_ptr error = attempt(calls);
  current = before;
  CUcontext popped = nullptr;
  cuda::call(&Driver::pop_context, &popped);
  if (error) std::rethrow_exception(error);
}

void Context::retire(const DriverError& error) {
  if (is_usable_.exchange(false) && error.result() != CUDA_ERROR_DEINITIALIZED)
    warn(fmt::format("cuda{} will be used no more: {}", ordinal_, error.what()));
}

CUstream Context::make_stream() {
  CUstream stream = nullptr;
  call(&Driver::create_stream, &stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

CUevent Context::make_event(unsigned flags) {
  CUevent event = nullptr;
  call(&Driver::create_event, &event, flags);
  return event;
}

void Context::synchronize(CUstream stream) {
  for (bool is_repeat = false;; is_repeat = true) {
    try {
      return call(&Driver::synchronize_stream, stream);
    } catch (const DriverError& error) {
      if (!is_repeat) continue;
      retire(error);
      throw;
    }
  }
}

// Polls first, since a short kernel ends sooner than a blocked thread wakes.
void Context::await(CUevent event, CUstream stream) {
  try {
    make_current();
    const Clock::time_point deadline = Clock::now() + 30us;
    CUresult result = CUDA_ERROR_NOT_READY;
    while (result == CUDA_ERROR_NOT_READY && Clock::now() < deadline) result = driver()->query_event.pointer(event);
    if (result != CUDA_SUCCESS) call(&Driver::synchronize_event, event);
  } catch (const DriverError&) {
    // Either this reports the fault too, or the work is over and its memory is safe to reuse.
    synchronize(stream);
  }
}

}  // namespace heddle::cuda
