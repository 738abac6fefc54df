// A stream runs its work in order on a thread of its own, each piece no sooner than a latency after it was given.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>

namespace heddle::standin {

using Clock = std::chrono::steady_clock;

// When a piece of work ended.
using Completion = std::shared_future<Clock::time_point>;

inline bool has_ended(const Completion& completion) {
  return completion.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

class Stream {
 public:
  explicit Stream(Clock::duration latency) : latency_(latency) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  // Does not wait: the work that is queued still runs.
  ~Stream();

  // `work` does not throw.
  Completion enqueue(std::function<void()> work);

 private:
  struct Piece {
    Clock::time_point earliest;
    std::function<void()> work;
    std::promise<Clock::time_point> ended;
  };

  struct Queue {
    void serve();

    std::mutex mutex;  // Guards all that follows.
    std::condition_variable changed;
    std::deque<Piece> pieces;
    bool has_thread = false;
    bool closed = false;
  };

  Clock::duration latency_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace heddle::standin
