#include "tasks/failures.h"

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "tasks/library.h"

namespace heddle::tasks {
namespace {

struct KeptException {
  std::exception_ptr exception;
  KeptException* next = nullptr;
};

std::atomic<KeptException*> forgotten_exceptions = nullptr;

void forget_exception(KeptException* kept) {
  kept->next = forgotten_exceptions.load();
  while (!forgotten_exceptions.compare_exchange_weak(kept->next, kept)) continue;
}

// What a runtime::Failure has in place of the program's exception.
struct Thrown {
  std::shared_ptr<KeptException> kept;
};

std::exception_ptr as_exception(const runtime::Failure& failure) {
  if (!failure.exception) return std::make_exception_ptr(Error(failure.message));
  try {
    std::rethrow_exception(failure.exception);
  } catch (const Thrown& thrown) {
    return thrown.kept->exception;
  }
}

}  // namespace

void rethrow_for_runtime() {
  const char* what = "an exception that is no std::exception";
  try {
    throw;
  } catch (const std::exception& error) {
    what = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): described above.
  }
  try {
    throw Thrown{{new KeptException{std::current_exception()}, forget_exception}};
  } catch (const Thrown&) {
    throw runtime::ProgramException(what);
  }
}

std::exception_ptr exception_of(const runtime::Task& task) {
  return task.state() == runtime::State::failed ? as_exception(task.failure()) : nullptr;
}

void throw_failure_of(const runtime::Task& task) {
  if (task.state() != runtime::State::failed) return;
  detail::Library& library = detail::Library::get();
  std::unique_lock lock(library.lock);
  library.note_reported(task.failure());
  lock.unlock();
  std::rethrow_exception(exception_of(task));
}

void throw_any_failure() {
  detail::Library& library = detail::Library::get();
  std::unique_lock lock(library.lock);
  std::vector<runtime::FailurePtr> failures = library.report_all();
  library.roots_in_use.sweep_if_mostly_gone(library.holds.size());
  lock.unlock();
  const std::exception_ptr first = failures.empty() ? nullptr : as_exception(*failures.front());
  failures.clear();
  destroy_forgotten_exceptions();
  if (first) std::rethrow_exception(first);
}

void destroy_forgotten_exceptions() {
  if (!forgotten_exceptions.load(std::memory_order_relaxed)) return;
  const NoWaiting no_waiting;
  for (KeptException* kept = forgotten_exceptions.exchange(nullptr); kept;) delete std::exchange(kept, kept->next);
}

}  // namespace heddle::tasks
