#include "compiler/ir/large_stack.h"

#include <pthread.h>

#include <cfenv>
#include <csignal>
#include <exception>
#include <system_error>

#include "compiler/compiler.h"
#include "support/memory_reserve.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t stack_bytes = std::size_t{512} << 20;  // Address space: only what is touched takes memory.

thread_local bool is_on_large_stack = false;

using Work = std::function<void()>;

void* run(void* work) {
  is_on_large_stack = true;
  std::fesetenv(FE_DFL_ENV);
  (*std::unique_ptr<Work>(static_cast<Work*>(work)))();
  return nullptr;
}

// Returns pthread_create's error.
int start(pthread_t& thread, int detach_state, Work work) {
  auto owned = std::make_unique<Work>(std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, detach_state);
  sigset_t all;
  sigfillset(&all);
  pthread_attr_setsigmask_np(&attributes, &all);  // Signals are for the program's threads.
  const int failure = pthread_create(&thread, &attributes, run, owned.get());
  pthread_attr_destroy(&attributes);
  if (failure == 0) std::ignore = owned.release();
  return failure;
}

}  // namespace

void run_on_large_stack(llvm::function_ref<void()> work) {
  if (is_on_large_stack) return work();
  require_memory_reserve();
  std::exception_ptr error;
  pthread_t thread{};
  const int failure = start(thread, PTHREAD_CREATE_JOINABLE, [&] {
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  });
  if (failure != 0) throw Error("cannot start the compiler's thread: " + std::system_category().message(failure));
  pthread_join(thread, nullptr);
  if (error) std::rethrow_exception(error);
}

bool start_on_large_stack(std::function<void()> work) {
  pthread_t thread{};
  return start(thread, PTHREAD_CREATE_DETACHED, std::move(work)) == 0;
}

}  // namespace heddle::compiler
