// Adds tasks to the runtime in the order that their data gives them.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/runtime.h"
#include "support/attempt.h"
#include "tasks/root.h"

namespace heddle::tasks {

struct Request {
  std::span<const BoxAccess> uses;
  std::span<const Task> after;
  runtime::NodeSet nodes = runtime::NodeSet(1);  // Where it may run.
  std::optional<runtime::CoreRange> cores;
  bool runs_after_failure = false;
  std::optional<std::uint32_t> width;
  bool is_typed = false;  // Its work is a TypedWork.
};

// Holds the library's lock, and so calls none of the program's code and destroys no root.
class Submission final : Joiner {
 public:
  // Calls fill(Submission&), and then starts what that has added: the children of `parent`, if it is given.
  template <class Fill>
  static void make(Fill fill, bool may_wait = true, runtime::Task* parent = nullptr) {
    Submission submission(parent);
    const std::exception_ptr error = attempt([&] {
      const std::scoped_lock lock(submission.library_.lock);
      fill(submission);
    });
    submission.start(may_wait);
    if (error) std::rethrow_exception(error);
  }

  // Lists the uses as the accesses of its work. They bypass any attachments.
  void add(runtime::Task& task, runtime::Work& work, const Request& request);
  TaskRef add(Ref<runtime::Work> work, const Request& request);
  // Later tasks that conflict with the use will follow `task` too: a user event, or a task that has been added.
  void record(runtime::Task& task, const BoxAccess& use);

  // Keeps it until the lock has been released.
  void discard(std::shared_ptr<const void> object) { discarded_.push_back(std::move(object)); }

 private:
  explicit Submission(runtime::Task* parent)
      : library_(detail::Library::get()), parent_(parent), batch_(library_.runtime) {}

  TaskRef join(std::span<const TaskRef> tasks) override;
  std::uint64_t reports() const override { return library_.reports; }
  static TaskRef empty_task() { return runtime::Task::make(make_ref<runtime::Work>()); }
  void start(bool may_wait);

  detail::Library& library_;
  runtime::Task* const parent_;
  runtime::Runtime::Batch batch_;
  std::vector<std::shared_ptr<const void>> discarded_;
};

}  // namespace heddle::tasks
