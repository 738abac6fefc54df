#include "support/serial_thread.h"

namespace heddle {

SerialThread::~SerialThread() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  posted_signal_.notify_one();
}

void SerialThread::post(std::function<void()> function) {
  const std::scoped_lock lock(mutex_);
  functions_.push_back(std::move(function));
  ++posted_;
  posted_signal_.notify_one();
}

void SerialThread::drain() {
  std::unique_lock lock(mutex_);
  finished_signal_.wait(lock, [this, goal = posted_] { return finished_ >= goal; });
}

void SerialThread::catch_up(Duration patience) {
  std::unique_lock lock(mutex_);
  if (finished_ == posted_ || is_stalled_ || thread_.is_current()) return;
  is_stalled_ = !finished_signal_.wait_for(lock, patience, [this, goal = posted_] { return finished_ >= goal; });
}

void SerialThread::run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    posted_signal_.wait(lock, [this] { return is_stopping_ || !functions_.empty(); });
    if (functions_.empty()) return;
    std::function<void()> function = std::move(functions_.front());
    functions_.pop_front();
    lock.unlock();
    function();
    function = nullptr;
    lock.lock();
    ++finished_;
    is_stalled_ = false;
    finished_signal_.notify_all();
  }
}

}  // namespace heddle
