#include "compiler/service/fork.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <memory>

#include "support/memory_reserve.h"

namespace heddle::compiler {
namespace {

// Far longer than a fork takes.
constexpr std::chrono::seconds longest_wait_for_a_fork{2};

struct ForkState {
  std::mutex mutex;  // Guards the counts. It is not held across the fork, so a child makes the whole anew.
  std::condition_variable changed;
  unsigned delaying_threads = 0;
  unsigned forks = 0;  // That are waiting or under way.
};

ForkState& fork_state = *new ForkState;  // Never destroyed: jobs run on while the process exits.
std::atomic<ForkGeneration> generation = ForkGeneration::first;
thread_local unsigned own_delays = 0;

void before_fork() {
  std::unique_lock lock(fork_state.mutex);
  ++fork_state.forks;
  fork_state.changed.wait(lock, [] { return fork_state.delaying_threads == 0; });
}

void after_fork_in_parent() {
  const std::lock_guard lock(fork_state.mutex);
  --fork_state.forks;
  fork_state.changed.notify_all();
}

void after_fork_in_child() {
  std::construct_at(&fork_state);
  generation = ForkGeneration{static_cast<std::uint32_t>(generation.load()) + 1};
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

}  // namespace

ForkDelay::ForkDelay() {
  if (own_delays++ != 0) return;
  std::unique_lock lock(fork_state.mutex);
  // A fork that no longer waits for us and still does not end has a later handler that wants a lock of the caller's.
  while (fork_state.forks != 0)
    if (fork_state.changed.wait_for(lock, longest_wait_for_a_fork) == std::cv_status::timeout &&
        fork_state.delaying_threads == 0)
      break;
  ++fork_state.delaying_threads;
}

ForkDelay::~ForkDelay() {
  if (--own_delays != 0) return;
  const std::lock_guard lock(fork_state.mutex);
  if (--fork_state.delaying_threads == 0) fork_state.changed.notify_all();
}

BuildLock::BuildLock(std::mutex& mutex) : lock_(mutex) { require_memory_reserve(); }

ForkGeneration fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace heddle::compiler
