#include "compiler/ir/large_stack.h"

#include <pthread.h>

#include <cfenv>
#include <csignal>
#include <exception>
#include <system_error>

#include "compiler/compiler.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t stack_bytes = std::size_t{512} << 20;  // Address space: only what is touched takes memory.

struct Job {
  llvm::function_ref<void()> work;
  std::exception_ptr error;
};

void* run(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  std::fesetenv(FE_DFL_ENV);
  try {
    job.work();
  } catch (...) {
    job.error = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void run_on_large_stack(llvm::function_ref<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  sigset_t all;
  sigfillset(&all);
  pthread_attr_setsigmask_np(&attributes, &all);  // Signals are for the program's threads.
  Job job{work, nullptr};
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, run, &job);
  pthread_attr_destroy(&attributes);
  if (failure != 0) throw Error("cannot start the compiler's thread: " + std::system_category().message(failure));
  pthread_join(thread, nullptr);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace heddle::compiler
