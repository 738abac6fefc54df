#include "tasks/submission.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "tasks/failures.h"

namespace heddle::tasks {
namespace {

using detail::Mode;
using runtime::AccessMask;
using runtime::Queue;
using Kind = runtime::Order::Kind;

Role role_of(Mode mode) {
  return mode == Mode::read ? Role::reads : mode == Mode::commute ? Role::commutes : Role::writes;
}

// Scratch memory needs room, and no values.
runtime::Mode access_of(Mode mode) {
  if (mode == Mode::read || mode == Mode::scratch) return runtime::Mode::read;
  return mode == Mode::write ? runtime::Mode::overwrite : runtime::Mode::update;
}

}  // namespace

// A task with OpenCL buffers becomes a command of their queue. Where it cannot, because there are several queues, the
// queue is out of order or its device cannot run the task, it is fenced into that queue by a marker and a barrier.
void Submission::add(runtime::Task& task, runtime::Work& work, const Request& request) {
  const bool may_use_gpu = (request.nodes & library_.gpus).any();
  Constraints constraints;
  Queue* joined = nullptr;
  SmallVector<Queue*, 2> fenced;
  SmallVector<std::pair<const BoxAccess*, Order::Entry*>, 4> entries;
  for (const BoxAccess& use : request.uses) {
    const auto& [root, box, mode, bytes] = use;
    if (!root || volume(box) == 0) continue;
    root->lists_accesses |= may_use_gpu;
    if (bytes != BoxAccess::Bytes::untouched && (mode == Mode::scratch ? may_use_gpu : root->lists_accesses)) {
      const runtime::Mode access = bytes == BoxAccess::Bytes::read ? runtime::Mode::read : access_of(mode);
      root->for_each_run(box, [&](runtime::Slice run) { work.add_access(run, access); });
    }
    if (mode == Mode::scratch) continue;
    Order::Entry& entry = root->order.entry(box);
    Order::constrain(entry, role_of(mode), constraints, *this);
    entries.emplace_back(&use, &entry);

    Queue* queue = root->home.queue.get();
    if (!queue || queue == joined || std::ranges::count(fenced, queue) != 0) continue;
    if (!joined && root->home.is_in_order && (request.nodes[0] || (request.nodes & queue->workers.nodes).any()))
      joined = queue;
    else
      fenced.push_back(queue);
  }

  auto& follows = constraints.follows;
  for (const Task& earlier : request.after) follows.emplace_back(&detail::Library::unwrap(earlier));
  for (Queue* queue : fenced) batch_.add(*queue, {*follows.emplace_back(empty_task()), {.kind = Kind::marker}});

  batch_.add(joined ? *joined : *library_.queue,
             {task,
              {.follows = {follows.data(), follows.size()},
               .exclusions = {constraints.exclusions.data(), constraints.exclusions.size()},
               .inferred = joined ? AccessMask::all() : AccessMask::none(),
               .follows_signalling = true,
               .reports_seen = library_.reports,
               .runs_after_failure = request.runs_after_failure,
               .cores = request.cores,
               .width = request.width,
               .parent = parent_,
               .follows_only_data = request.is_typed && request.after.empty() && !joined}});
  for (const auto& [use, entry] : entries) library_.roots_in_use.record(*use->root, *entry, role_of(use->mode), task);
  library_.roots_in_use.sweep_if_due();

  for (Queue* queue : fenced) batch_.add(*queue, {*empty_task(), {.kind = Kind::barrier, .waits = std::array{&task}}});
  if (joined) join(std::array{TaskRef(&task)});  // For wait_all.
}

TaskRef Submission::add(Ref<runtime::Work> work, const Request& request) {
  runtime::Work& draft = *work;
  TaskRef task = runtime::Task::make(std::move(work));
  add(*task, draft, request);
  return task;
}

void Submission::record(runtime::Task& task, const BoxAccess& use) {
  if (volume(use.box) != 0)
    library_.roots_in_use.record(*use.root, use.root->order.entry(use.box), role_of(use.mode), task);
}

TaskRef Submission::join(std::span<const TaskRef> tasks) {
  auto work = make_ref<runtime::Work>();
  work->traits.priority = std::numeric_limits<int>::max();
  TaskRef task = runtime::Task::make(std::move(work));
  batch_.add(*library_.queue,
             {*task, {.follows = tasks, .inferred = AccessMask::none(), .reports_seen = library_.reports}});
  return task;
}

// A driven worker makes no progress alone, so a submitter must not wait for it.
void Submission::start(bool may_wait) {
  batch_.start(may_wait && tasks::may_wait() && library_.driven_workers.load(std::memory_order_relaxed) == 0);
  destroy_forgotten_exceptions();
}

}  // namespace heddle::tasks
