#include "tasks/submission.h"

#include <algorithm>
#include <limits>

namespace heddle::tasks {
namespace {

using detail::Mode;
using runtime::Sequence;

Order::Role role_of(Mode mode) {
  return mode == Mode::read ? Order::Role::reads : mode == Mode::commute ? Order::Role::commutes : Order::Role::writes;
}

// Scratch memory needs room, and no values.
runtime::Mode access_of(Mode mode) {
  if (mode == Mode::read || mode == Mode::scratch) return runtime::Mode::read;
  return mode == Mode::write ? runtime::Mode::overwrite : runtime::Mode::update;
}

}  // namespace

// A task with OpenCL buffers becomes a command of their queue. Where it cannot, because there are several queues, the
// queue is out of order or its device cannot run the task, it is fenced into that queue by a marker and a barrier.
void Submission::add(runtime::Task& task, const Request& request) {
  const bool may_use_gpu = (request.nodes & library_.gpus).any();
  Constraints constraints;
  Sequence* joined = nullptr;
  runtime::SmallVector<Sequence*, 2> fenced;
  for (const auto& [root, box, mode, bytes] : request.uses) {
    if (!root || volume(box) == 0) continue;
    root->lists_accesses |= may_use_gpu;
    if (bytes != Use::Bytes::untouched && (mode == Mode::scratch ? may_use_gpu : root->lists_accesses)) {
      const runtime::Mode access = bytes == Use::Bytes::read ? runtime::Mode::read : access_of(mode);
      root->for_each_run(box, [&](runtime::Slice run) { task.work().add_access(run, access); });
    }
    if (mode == Mode::scratch) continue;
    if (!root->is_linked()) library_.used_roots.push_back(*root);
    root->order.add(task, box, role_of(mode), constraints, *this);

    Sequence* queue = root->home.queue.get();
    if (!queue || queue == joined || std::ranges::count(fenced, queue) != 0) continue;
    if (!joined && root->home.is_in_order && (request.nodes[0] || (request.nodes & queue->workers().nodes).any()))
      joined = queue;
    else
      fenced.push_back(queue);
  }

  auto& follows = constraints.follows;
  follows.erase(std::remove_if(follows.begin(), follows.end(), [&](const TaskRef& one) { return one.get() == &task; }),
                follows.end());
  for (const Task& earlier : request.after) follows.emplace_back(&detail::Library::unwrap(earlier));
  for (Sequence* queue : fenced) batch_.add(*queue, *follows.emplace_back(empty_task()), runtime::Graph::Role::marker);

  batch_.add(joined ? *joined : library_.linked.sequence(), task,
             {.follows = {follows.data(), follows.size()},
              .exclusions = {constraints.exclusions.data(), constraints.exclusions.size()},
              .is_also_inferred = joined != nullptr,
              .runs_after_failure = request.runs_after_failure,
              .cores = request.cores});

  for (Sequence* queue : fenced) batch_.add(*queue, *empty_task(), runtime::Graph::Role::barrier, std::array{&task});
  if (joined) join(std::array{TaskRef(&task)});  // For wait_all.
}

TaskRef Submission::add(runtime::WorkPtr work, const Request& request) {
  TaskRef task = batch_.make_task(std::move(work));
  add(*task, request);
  return task;
}

TaskRef Submission::join(std::span<const TaskRef> tasks) {
  auto work = std::make_unique<runtime::Work>();
  work->priority = std::numeric_limits<int>::max();
  TaskRef task = batch_.make_task(std::move(work));
  batch_.add(library_.linked.sequence(), *task, {.follows = tasks});
  return task;
}

// A driven worker makes no progress alone, so a submitter must not wait for it.
void Submission::start(bool may_wait) {
  batch_.start(may_wait && tasks::may_wait() && library_.driven_workers.load(std::memory_order_relaxed) == 0);
}

}  // namespace heddle::tasks

namespace heddle {

using detail::Library;
using tasks::require;

namespace {

// `task` is null for all tasks.
void refuse_endless_wait(const runtime::Task* task) {
  require(tasks::may_wait(), "a task cannot wait for others; use Task::then, or submit what comes next");
  Library& library = Library::get();
  if (library.hold_count == 0) return;
  const std::scoped_lock lock(library.lock);
  for (const tasks::ListHook& hook : library.holds) {
    const auto& hold = static_cast<const detail::Hold&>(hook);
    require(hold.thread != std::this_thread::get_id() || !library.linked.holds_back(*hold.gate, task),
            "this wait would never end: it needs data that the waiting thread has acquired");
  }
}

std::exception_ptr as_exception(const runtime::Failure& failure) {
  return failure.exception ? failure.exception : std::make_exception_ptr(Error(failure.message));
}

}  // namespace

void tasks::await_anyway(runtime::Task& task, bool with_earlier) {
  drive_until_done(task);
  if (with_earlier)
    Library::get().linked.wait_with_earlier(task);
  else
    task.wait();
}

void tasks::await(runtime::Task& task, bool with_earlier) {
  if (is_done(task.state())) return;
  refuse_endless_wait(&task);
  await_anyway(task, with_earlier);
}

std::exception_ptr tasks::exception_of(const runtime::Task& task) {
  return task.state() == runtime::State::failed ? as_exception(task.failure()) : nullptr;
}

void tasks::throw_failure_of(const runtime::Task& task) {
  if (task.state() != runtime::State::failed) return;
  std::unique_lock lock(Library::get().lock);
  Library::get().linked.note_reported(task.failure());
  lock.unlock();
  std::rethrow_exception(exception_of(task));
}

Task::Task(const Task& other) noexcept : task_(other.task_) { Library::unwrap(*this).retain(); }

Task::~Task() { Library::unwrap(*this).release(); }

void Task::wait() const {
  tasks::await(Library::unwrap(*this));
  tasks::throw_failure_of(Library::unwrap(*this));
}

bool Task::is_done() const { return runtime::is_done(Library::unwrap(*this).state()); }

MemoryNode Task::node() const {
  wait();
  return Library::get().worker_of(Library::unwrap(*this).node()).node();
}

void v1::wait_all() {
  refuse_endless_wait(nullptr);
  Library& library = Library::get();
  while (const tasks::TaskRef newest = library.linked.newest()) tasks::await(*newest, true);

  std::unique_lock lock(library.lock);
  const std::list<runtime::FailurePtr> failures = library.linked.report_all();
  library.used_roots.clear_and_dispose([](tasks::ListHook* root) { static_cast<detail::Root*>(root)->order.sweep(); });
  lock.unlock();
  if (!failures.empty()) std::rethrow_exception(as_exception(*failures.front()));
}

}  // namespace heddle
