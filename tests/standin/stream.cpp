#include "tests/standin/stream.h"

#include <sys/prctl.h>

#include <thread>

namespace heddle::standin {

Stream::~Stream() {
  const std::scoped_lock lock(queue_->mutex);
  queue_->closed = true;
  queue_->changed.notify_one();
}

Completion Stream::enqueue(std::function<void()> work) {
  const std::scoped_lock lock(queue_->mutex);
  if (!queue_->has_thread) std::thread(&Queue::serve, queue_).detach();
  queue_->has_thread = true;
  queue_->pieces.push_back({Clock::now() + latency_, std::move(work), {}});
  queue_->changed.notify_one();
  return queue_->pieces.back().ended.get_future();
}

void Stream::Queue::serve() {
  prctl(PR_SET_TIMERSLACK, 1UL);  // The default would add 50 microseconds to each latency.
  for (;;) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return closed || !pieces.empty(); });
    if (pieces.empty()) return;
    Piece piece = std::move(pieces.front());
    pieces.pop_front();
    lock.unlock();
    std::this_thread::sleep_until(piece.earliest);
    piece.work();
    piece.work = nullptr;
    piece.ended.set_value(Clock::now());
  }
}

}  // namespace heddle::standin
