#include "support/threads.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <system_error>

namespace heddle {

using namespace std::chrono_literals;

Thread::Thread(const char* name, std::function<void()> body) : body_(std::move(body)) {
  constexpr std::size_t stack_bytes = std::size_t{8} << 20;
  // Faults stay deliverable: blocking them would bypass the program's crash handler.
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto run = [](void* self) -> void* {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  };
  sigset_t callers_mask;
  pthread_sigmask(SIG_BLOCK, &blocked, &callers_mask);  // The new thread inherits it.
  const int error = pthread_create(&thread_, &attributes, run, this);
  pthread_sigmask(SIG_SETMASK, &callers_mask, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  pthread_setname_np(thread_, name);
}

Thread::~Thread() { pthread_join(thread_, nullptr); }

void SpinLock::lock_contended() {
  const auto try_lock = [this] {
    return !locked_.load(std::memory_order_relaxed) && !locked_.exchange(true, std::memory_order_acquire);
  };
  // Sleeping lets a holder of lower priority run, which yielding does not.
  while (!spin_until(try_lock, 100us)) std::this_thread::sleep_for(50us);
}

void sleep_on_word(const void* word, std::uint32_t seen) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, nullptr, nullptr, 0);
}

void wake_on_word(const void* word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0); }

}  // namespace heddle
