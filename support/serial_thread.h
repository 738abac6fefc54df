// A thread that calls functions one after another.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

#include "support/clock.h"
#include "support/threads.h"

namespace heddle {

class SerialThread {
 public:
  explicit SerialThread(const char* name) : thread_(name, [this] { run(); }) {}
  ~SerialThread();  // Calls what is left first.

  void post(std::function<void()> function);

  // Waits until the functions posted so far have returned.
  void drain();
  // The same, but gives up after `patience`, and then does not wait again until the slow function has returned.
  void catch_up(Duration patience);

 private:
  void run();

  std::mutex mutex_;  // Guards all but thread_.
  std::condition_variable posted_signal_;
  std::condition_variable finished_signal_;
  std::deque<std::function<void()>> functions_;
  std::uint64_t posted_ = 0;
  std::uint64_t finished_ = 0;
  bool is_stalled_ = false;
  bool is_stopping_ = false;
  Thread thread_;
};

}  // namespace heddle
