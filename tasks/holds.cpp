#include "tasks/holds.h"

#include <vector>

#include "tasks/failures.h"
#include "tasks/submission.h"
#include "tasks/waiting.h"

namespace heddle::tasks {

using detail::Hold;
using detail::Library;

Hold* Holds::next(const Key& key) const {
  const auto found = keys_.upper_bound(key);
  return found != keys_.end() && found->first == key.first ? found->second : nullptr;
}

void Holds::add(Hold& hold) {
  hold.thread = std::this_thread::get_id();
  keys_.emplace(hold.thread, &hold);
  ++hold.root->hold_count;
  size_ = keys_.size();
}

void Holds::remove(Hold& hold) {
  hold.root->hold_count -= keys_.erase({hold.thread, &hold});
  size_ = keys_.size();
}

bool Holds::orphan(std::thread::id thread) {
  const bool has_any = next({thread, nullptr}) != nullptr;
  while (Hold* hold = next({thread, nullptr})) {
    auto key = keys_.extract({thread, hold});
    key.value().first = hold->thread = nobody;
    keys_.insert(std::move(key));
  }
  return has_any;
}

void Holds::orphan_all_but(std::thread::id thread) {
  for (const auto& [its_thread, hold] : std::vector(keys_.begin(), keys_.end()))
    if (its_thread != thread && its_thread != nobody) orphan(its_thread);
}

void cancel_tasks_behind(const Holds::Key& key, runtime::Task& event, std::string cause) {
  bool is_current = false;
  Submission::make(
      [&](Submission& submission) {
        is_current = Library::get().holds.contains(key) && key.second->event.get() == &event;
        if (!is_current) return;
        Hold& hold = *key.second;
        const BoxAccess use{hold.root.get(), hold.box, hold.mode};
        hold.event = runtime::Task::make_user_event();
        submission.record(*hold.event, use);
        // A conversion of layouts runs even so, and what it makes of the data now will be out of date.
        hold.root->settle(submission, use);
      },
      false);
  if (is_current) Library::get().runtime.complete(event, runtime::cancellation(std::move(cause)));
}

}  // namespace heddle::tasks

namespace heddle::inline v1::detail {

Hold::Hold(const Piece& piece, Mode mode)
    : root(piece.root), box(tasks::box_of(piece)), mode(mode), event(runtime::Task::make_user_event()) {}

Hold::~Hold() {
  std::unique_lock lock(Library::get().lock);
  Library::get().holds.remove(*this);
  lock.unlock();
  attempt([&] { Library::get().runtime.complete(*event); });  // It throws only in a forked child that cannot go on.
}

std::shared_ptr<Hold> acquire(const Piece& piece, Mode mode, void*& address) {
  tasks::require(tasks::may_wait(), "a task cannot acquire data; make it a parameter");
  Root& root = tasks::root_of(piece);
  const tasks::BoxAccess use{&root, tasks::box_of(piece), mode};
  tasks::watch_for_end_of_thread();
  auto hold = std::make_shared<Hold>(piece, mode);
  tasks::TaskRef fetch;
  tasks::Submission::make([&](tasks::Submission& submission) {
    root.check({&root, use.box, mode == Mode::read ? mode : Mode::write});
    root.settle(submission, use);
    if (mode != Mode::read) root.note_written(use.box);
    address = root.hull(use.box).start.host();
    fetch = submission.add(make_ref<runtime::Work>(), {.uses = {&use, 1}, .runs_after_failure = true});
    submission.record(*hold->event, use);
    Library::get().holds.add(*hold);
  });
  tasks::await(*fetch);
  tasks::throw_failure_of(*fetch);
  root.throw_inherited_failure();
  return hold;
}

}  // namespace heddle::inline v1::detail
