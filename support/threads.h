// Starting threads inside someone else's process, and waiting without and with the kernel.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

#include "support/clock.h"

namespace heddle {

// Takes none of the program's signals, and has a stack that fits any kernel whatever the process's limits say.
class Thread {
 public:
  Thread(const char* name, std::function<void()> body);  // Throws std::system_error.
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();  // Joins it.

  bool is_current() const { return pthread_equal(thread_, pthread_self()) != 0; }

 private:
  std::function<void()> body_;
  pthread_t thread_{};
};

inline void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Returns whether `is_over` became true within about `patience`. Offers the core to other threads now and then.
template <class Condition>
bool spin_until(Condition is_over, Duration patience) {
  constexpr int polls_between_yields = 256;  // 5 to 20 microseconds, as long as a pause takes.
  for (Clock::time_point deadline;; std::this_thread::yield()) {
    for (int poll = 0; poll < polls_between_yields; ++poll) {
      if (is_over()) return true;
      relax_core();
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point{}) deadline = now + patience;
    if (now >= deadline) return false;
  }
}

// For sections of well under a microsecond, where sleeping in the kernel would cost more than the wait.
class SpinLock {
 public:
  void lock() {
    if (locked_.exchange(true, std::memory_order_acquire)) lock_contended();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  void lock_contended();

  std::atomic<bool> locked_ = false;
};

// Futexes. Unlike std::atomic::wait they do not spin first, and share no table between words.
void sleep_on_word(const void* word, std::uint32_t seen);
void wake_on_word(const void* word);

// Sleeps if `word` still holds `seen`. May return early.
template <class Value>
void sleep_while(const std::atomic<Value>& word, Value seen) {
  static_assert(sizeof word == sizeof(std::uint32_t));
  sleep_on_word(&word, static_cast<std::uint32_t>(seen));
}

}  // namespace heddle
