#include "cuda/marks.h"

#include <utility>

#include "support/attempt.h"

namespace heddle::cuda {

// Null if the driver refuses.
CUevent Marks::record() {
  const std::scoped_lock lock(mutex_);
  try {
    if (spares_.empty()) spares_.push_back(context_.make_event(true));
    context_.call(&Driver::record_event, spares_.back(), stream_);
  } catch (const DriverError&) {
    return nullptr;
  }
  CUevent event = spares_.back();
  spares_.pop_back();
  return event;
}

void Marks::start_timing() { start_ = record(); }

void Marks::mark() {
  const Span span{std::exchange(start_, nullptr), record()};
  if (!span.end) context_.synchronize(stream_);
  const std::scoped_lock lock(mutex_);
  spans_.push_back(span);
}

std::optional<Duration> Marks::await() {
  std::unique_lock lock(mutex_);
  const auto [start, end] = spans_.front();
  spans_.pop_front();
  lock.unlock();
  if (end) context_.await(end, stream_);
  float milliseconds = 0;
  const bool is_timed =
      start && end && !attempt([&] { context_.call(&Driver::event_time, &milliseconds, start, end); });
  lock.lock();
  for (CUevent event : {start, end})
    if (event) spares_.push_back(event);
  if (!is_timed) return std::nullopt;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<float, std::milli>(milliseconds));
}

}  // namespace heddle::cuda
