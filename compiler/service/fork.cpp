#include "compiler/service/fork.h"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "support/memory_reserve.h"

namespace heddle::compiler {
namespace {

constexpr std::chrono::milliseconds poll_interval{1};
constexpr std::chrono::seconds longest_wait_for_a_fork{2};  // Far longer than one takes.

// There is no mutex here, since a child could inherit that too. Each side counts itself in, and then looks at the
// other.
std::atomic<unsigned> delaying_threads = 0;
std::atomic<unsigned> forks = 0;  // That are waiting or under way.
std::atomic<ForkGeneration> generation = ForkGeneration::first;
thread_local unsigned own_delays = 0;

void before_fork() {
  ++forks;
  while (delaying_threads != 0) std::this_thread::sleep_for(poll_interval);
}

void after_fork_in_parent() { --forks; }

void after_fork_in_child() {
  forks = 0;
  delaying_threads = 0;
  generation = ForkGeneration{static_cast<std::uint32_t>(generation.load()) + 1};
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

// Returns false if a fork that no longer waits for us still does not end. Another library's handler may then be waiting
// for a lock that this thread holds.
bool wait_for_forks() {
  for (std::chrono::milliseconds stalled{}; forks != 0; std::this_thread::sleep_for(poll_interval)) {
    stalled = delaying_threads == 0 ? stalled + poll_interval : std::chrono::milliseconds{};
    if (stalled > longest_wait_for_a_fork) return false;
  }
  return true;
}

}  // namespace

ForkDelay::ForkDelay() {
  if (own_delays++ != 0) return;
  ++delaying_threads;
  for (bool is_worth_waiting = true; is_worth_waiting && forks != 0; ++delaying_threads) {
    --delaying_threads;
    is_worth_waiting = wait_for_forks();
  }
}

ForkDelay::~ForkDelay() {
  if (--own_delays == 0) --delaying_threads;
}

BuildLock::BuildLock(std::mutex& mutex) : lock_(mutex) { require_memory_reserve(); }

ForkGeneration fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace heddle::compiler
